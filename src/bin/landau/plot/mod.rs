//! Figures, as SVG or PNG. `plotters` draws the axes, legends and series, and `image` encodes the pixels.
//!
//! Text is drawn literally, never parsed as markup: write ωₚ and 10⁻³ in Unicode.
//!
//! `support/programs` and `tests/plot.rs` include this module by path, so it must not use `crate::`.

mod chart;
pub mod colours;
mod heat_map;
mod panel;
pub mod physics;
mod polyline;
mod render;
mod scale;
mod series;
mod text;

use std::path::Path;

use landau::tools::files;
use landau::{Error, Result};
pub use panel::Panel;

/// Panels in rows of two, under a title.
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    panels: Vec<Panel>,
    column_count: usize,
    panel_size: [f64; 2],
}

type Renderer = fn(&Figure) -> anyhow::Result<Vec<u8>>;

fn select_renderer(path: &Path) -> Result<Renderer> {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "svg" => Ok(render::render_svg),
        Some(extension) if extension == "png" => Ok(render::render_png),
        _ => Err(Error::in_file(path)("a figure's name must end in .svg or .png")),
    }
}

/// Fails, before any computation, if a figure could not be saved at `path`.
pub fn check_path(path: &Path) -> Result<()> {
    select_renderer(path)?;
    files::check_writable(path)
}

impl Figure {
    /// `title` may be empty.
    pub fn new(title: impl Into<String>, panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels: Vec<Panel> = panels.into_iter().collect();
        let panel_size = if panels.len() > 1 { [560.0, 400.0] } else { [800.0, 500.0] };
        Self { title: title.into(), column_count: panels.len().clamp(1, 2), panels, panel_size }
    }

    /// Sets each panel's size in points, labels included. A PNG has two pixels per point.
    pub fn with_panel_size(self, width: f64, height: f64) -> Self {
        Self { panel_size: [width, height], ..self }
    }

    /// Writes the figure in the format that the extension of `path` names.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write(path, select_renderer(path)?(self).map_err(Error::in_file(path))?)
    }

    fn get_title_height(&self) -> f64 {
        if self.title.is_empty() { 4.0 } else { 38.0 }
    }

    /// The width and height in points.
    fn get_size(&self) -> [f64; 2] {
        let [width, height] = self.panel_size;
        let row_count = self.panels.len().div_ceil(self.column_count);
        [width * self.column_count as f64, self.get_title_height() + height * row_count as f64]
    }
}
