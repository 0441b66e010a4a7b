//! A figure as the bytes of an SVG or a PNG file.
//!
//! `plotters` has integer coordinates and no antialiasing, so it draws at several times the output's
//! resolution. Heat maps are overlaid afterwards, so that an SVG holds them at their own resolution.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use image::codecs::png::{self, PngEncoder};
use image::imageops::{self, FilterType};
use plotters::prelude::{BitMapBackend, DrawingBackend, IntoDrawingArea, SVGBackend};
use plotters_backend::{BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingErrorKind};

use super::Figure;
use super::chart::{Overlay, draw_figure};

/// Backend coordinates per point.
pub const UNITS_PER_POINT: f64 = 6.0;
/// Backend coordinates per PNG pixel.
const UNITS_PER_PIXEL: u32 = 3;

pub fn to_units(points: f64) -> u32 {
    (points * UNITS_PER_POINT).round() as u32
}

pub fn render_svg(figure: &Figure) -> anyhow::Result<Vec<u8>> {
    let [width, height] = figure.get_size();
    let size = (to_units(width), to_units(height));
    let mut chart = String::new();
    let overlays = draw_figure(figure, &SVGBackend::with_string(&mut chart, size).into_drawing_area())?;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {} {}\" \
         stroke-linecap=\"round\" stroke-linejoin=\"round\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{chart}",
        size.0, size.1
    );
    for Overlay { image, origin: [x, y], size: [width, height] } in overlays {
        writeln!(
            svg,
            "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" preserveAspectRatio=\"none\" \
             href=\"data:image/png;base64,{}\"/>",
            BASE64_STANDARD.encode(encode_png(image)?)
        )?;
    }
    Ok((svg + "</svg>\n").into())
}

pub fn render_png(figure: &Figure) -> anyhow::Result<Vec<u8>> {
    let [width, height] = figure.get_size().map(to_units);
    let mut canvas = RgbImage::from_pixel(width, height, [255; 3].into());
    let backend = Bitmap(BitMapBackend::with_buffer(&mut canvas, (width, height)));
    let overlays = draw_figure(figure, &backend.into_drawing_area())?;
    let mut output = imageops::thumbnail(&canvas, width / UNITS_PER_PIXEL, height / UNITS_PER_PIXEL);
    for Overlay { image, origin, size } in overlays {
        let [x, y, width, height] =
            [origin[0], origin[1], size[0], size[1]].map(|x| x.div_ceil(UNITS_PER_PIXEL));
        let resized = imageops::resize(image, width, height, FilterType::Triangle);
        imageops::replace(&mut output, &resized, x.into(), y.into());
    }
    encode_png(&output)
}

fn encode_png(image: &RgbImage) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder =
        PngEncoder::new_with_quality(&mut bytes, png::CompressionType::Default, png::FilterType::Adaptive);
    image.write_with_encoder(encoder)?;
    Ok(bytes)
}

/// The bitmap backend of `plotters`, with the line joins and the text baseline of the SVG output.
struct Bitmap<'a>(BitMapBackend<'a>);

type BitmapError = <BitMapBackend<'static> as DrawingBackend>::ErrorType;
type BitmapResult = Result<(), DrawingErrorKind<BitmapError>>;

impl DrawingBackend for Bitmap<'_> {
    type ErrorType = BitmapError;

    fn get_size(&self) -> (u32, u32) {
        self.0.get_size()
    }

    fn ensure_prepared(&mut self) -> BitmapResult {
        self.0.ensure_prepared()
    }

    fn present(&mut self) -> BitmapResult {
        self.0.present()
    }

    fn draw_pixel(&mut self, point: BackendCoord, colour: BackendColor) -> BitmapResult {
        self.0.draw_pixel(point, colour)
    }

    /// Round joins: the default mitre joins leave spikes at sharp turns.
    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> BitmapResult {
        let mut previous = None;
        for point in path {
            self.0.draw_circle(point, style.stroke_width() / 2, style, true)?;
            if let Some(start) = previous.replace(point) {
                self.0.draw_line(start, point, style)?;
            }
        }
        Ok(())
    }

    /// The `ab_glyph` font of `plotters` sets the baseline a fifth of the line height too high.
    fn draw_text<S: BackendTextStyle>(
        &mut self,
        text: &str,
        style: &S,
        (x, y): BackendCoord,
    ) -> BitmapResult {
        let (dx, dy) = style.transform().transform(0, (0.2 * style.size()) as i32);
        self.0.draw_text(text, style, (x + dx, y + dy))
    }
}
