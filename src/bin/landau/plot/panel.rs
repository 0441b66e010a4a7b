//! The builder of one pair of axes and its data.

use ndarray::ArrayView2;
use plotters::style::RGBColor;

use super::colours;
use super::heat_map::HeatMap;
use super::scale::Scale;
use super::series::{Series, SeriesKind};

/// One pair of axes. A series with an empty label stays out of the legend, and a value that an axis
/// cannot show leaves a gap.
#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub(super) title: String,
    pub(super) scales: [Scale; 2],
    pub(super) series: Vec<Series>,
    pub(super) heat_map: Option<HeatMap>,
}

impl Panel {
    /// Empty linear axes with these labels.
    pub fn new(x_label: impl Into<String>, y_label: impl Into<String>) -> Self {
        let scales = [x_label.into(), y_label.into()].map(|label| Scale { label, ..Scale::default() });
        Self { scales, ..Self::default() }
    }

    /// Sets the text above the axes.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Makes the x axis logarithmic.
    pub fn with_log_x(mut self) -> Self {
        self.scales[0].is_log = true;
        self
    }

    /// Makes the y axis logarithmic.
    pub fn with_log_y(mut self) -> Self {
        self.scales[1].is_log = true;
        self
    }

    /// Fixes the range of the x axis, which otherwise spans the data.
    pub fn with_x_range(mut self, min: f64, max: f64) -> Self {
        self.scales[0].range = Some([min, max]);
        self
    }

    /// Fixes the range of the y axis, which otherwise spans the data.
    pub fn with_y_range(mut self, min: f64, max: f64) -> Self {
        self.scales[1].range = Some([min, max]);
        self
    }

    /// Puts the ticks of the x axis at exactly these values.
    pub fn with_x_ticks(mut self, ticks: &[f64]) -> Self {
        self.scales[0].ticks = Some(ticks.into());
        self
    }

    fn add_series(mut self, label: impl Into<String>, kind: SeriesKind, x: &[f64], y: &[f64]) -> Self {
        let colour = colours::CYCLE[self.series.len() % colours::CYCLE.len()];
        let points = x.iter().zip(y).map(|(&x, &y)| [x, y]).collect();
        self.series.push(Series { label: label.into(), kind, colour, line_width: 2.0, points });
        self
    }

    /// Adds a solid curve.
    pub fn add_line(self, label: impl Into<String>, x: &[f64], y: &[f64]) -> Self {
        self.add_series(label, SeriesKind::Line, x, y)
    }

    /// Adds a dashed curve.
    pub fn add_dashed_line(self, label: impl Into<String>, x: &[f64], y: &[f64]) -> Self {
        self.add_series(label, SeriesKind::DashedLine, x, y)
    }

    /// Adds markers.
    pub fn add_markers(self, label: impl Into<String>, x: &[f64], y: &[f64]) -> Self {
        self.add_series(label, SeriesKind::Markers, x, y)
    }

    /// Adds markers joined by a line.
    pub fn add_line_with_markers(self, label: impl Into<String>, x: &[f64], y: &[f64]) -> Self {
        self.add_series(label, SeriesKind::LineWithMarkers, x, y)
    }

    /// Adds the counts of `values` in bins that are equal on the x axis: call [`Self::with_log_x`] first.
    pub fn add_histogram(self, label: impl Into<String>, values: &[f64], bin_count: usize) -> Self {
        let scale = &self.scales[0];
        let [min, max] = scale.find_bounds(values.iter().copied());
        let mut counts = vec![0.0; bin_count];
        for coordinate in values.iter().filter_map(|&value| scale.to_linear(value)) {
            counts[(((coordinate - min) / (max - min) * bin_count as f64) as usize).min(bin_count - 1)] +=
                1.0;
        }
        let get_edge = |bin: usize| scale.to_value(min + (max - min) * bin as f64 / bin_count as f64);
        let x: Vec<f64> = (0..bin_count).flat_map(|bin| [get_edge(bin), get_edge(bin + 1)]).collect();
        let y: Vec<f64> = counts.iter().flat_map(|&count| [count; 2]).collect();
        self.add_series(label, SeriesKind::Bars, &x, &y)
    }

    /// Fills the axes with `values`, by x and then y, in equal cells that span the two ranges.
    /// `label` names the colour bar. Values of both signs get a scale that is white at 0.
    pub fn with_heat_map(
        self,
        label: impl Into<String>,
        x: [f64; 2],
        y: [f64; 2],
        values: ArrayView2<f64>,
    ) -> Self {
        let heat_map = (!values.is_empty()).then(|| HeatMap::new(label.into(), values));
        Self { heat_map, ..self }.with_x_range(x[0], x[1]).with_y_range(y[0], y[1])
    }

    /// Sets the colour of the last series.
    pub fn with_colour(mut self, colour: RGBColor) -> Self {
        if let Some(series) = self.series.last_mut() {
            series.colour = colour;
        }
        self
    }

    /// Sets the line width of the last series, which is otherwise 2. Markers grow with it.
    pub fn with_line_width(mut self, width: f64) -> Self {
        if let Some(series) = self.series.last_mut() {
            series.line_width = width;
        }
        self
    }

    /// The bounds of the x and y axes, in their linear coordinates.
    pub(super) fn fit_bounds(&self) -> [[f64; 2]; 2] {
        let has_kind = |kind| self.series.iter().any(|series| series.kind == kind);
        let is_visible =
            |point: &&[f64; 2]| (0..2).all(|axis| self.scales[axis].to_linear(point[axis]).is_some());
        let list_values = |axis: usize| {
            self.series
                .iter()
                .flat_map(|series| &series.points)
                .filter(is_visible)
                .map(move |point| point[axis])
        };
        let needs_x_margin =
            [SeriesKind::Markers, SeriesKind::LineWithMarkers, SeriesKind::Bars].into_iter().any(has_kind);
        let baseline = has_kind(SeriesKind::Bars).then_some(0.0);
        [
            self.scales[0].fit_bounds(list_values(0), if needs_x_margin { 0.04 } else { 0.0 }),
            self.scales[1].fit_bounds(list_values(1).chain(baseline), 0.05),
        ]
    }
}
