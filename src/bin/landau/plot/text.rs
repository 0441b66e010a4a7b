//! The font, which is built in, and text that fits its space.

use std::sync::Once;

use plotters::style::{FontStyle, IntoFont, TextStyle, register_font};

use super::colours;
use super::render::UNITS_PER_POINT;

const FONT_FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// The line height of the font, by which `plotters` measures it, over its nominal size.
const LINE_HEIGHT: f64 = 1.164;
/// Text that is too wide shrinks to this size at most.
const MIN_FONT_SIZE: f64 = 10.0;

/// The style of text of `size` points.
pub fn create_style(size: f64) -> TextStyle<'static> {
    static REGISTRATION: Once = Once::new();
    REGISTRATION.call_once(|| {
        let result = register_font(FONT_FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(result.is_ok(), "the built-in font is valid");
    });
    (FONT_FAMILY, size * LINE_HEIGHT * UNITS_PER_POINT).into_font().color(&colours::BLACK)
}

/// The width of `text` in points.
pub fn measure_width(text: &str, size: f64) -> f64 {
    create_style(size).font.box_size(text).map_or(0.0, |(width, _)| f64::from(width) / UNITS_PER_POINT)
}

/// `text` without the characters that XML forbids, and with its middle elided if it exceeds `max_width`.
pub fn elide_text(text: &str, size: f64, max_width: f64) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if measure_width(&text, size) <= max_width {
        return text;
    }
    let characters: Vec<char> = text.chars().collect();
    let keep_ends = |&count: &usize| -> String {
        characters[..count].iter().chain(&['…']).chain(&characters[characters.len() - count..]).collect()
    };
    let counts = Vec::from_iter(0..=characters.len() / 2);
    let fitting_count = counts.partition_point(|count| measure_width(&keep_ends(count), size) <= max_width);
    keep_ends(&fitting_count.saturating_sub(1))
}

/// `text` and its style, shrunk from `size` and then elided to fit `max_width`.
pub fn fit_text(text: &str, size: f64, max_width: f64) -> (String, TextStyle<'static>) {
    let size = (0.98 * size * max_width / measure_width(text, size)).max(MIN_FONT_SIZE).min(size);
    (elide_text(text, size, max_width), create_style(size))
}
