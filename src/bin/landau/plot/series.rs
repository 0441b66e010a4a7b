//! A data series, and its visible geometry on a pair of axes.

use std::collections::HashSet;

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::chart::Chart;
use super::polyline::{Point, clip_curve, clip_segment};
use super::render::to_units;
use super::scale::Scale;

/// The width in points of a series' sample in the legend, with the space after it.
pub const LEGEND_KEY_WIDTH: f64 = 32.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesKind {
    Line,
    DashedLine,
    Markers,
    LineWithMarkers,
    /// The points are the bars' top corners, two for each bar.
    Bars,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub label: String,
    pub kind: SeriesKind,
    pub colour: RGBColor,
    pub line_width: f64,
    pub points: Vec<[f64; 2]>,
}

/// The visible parts of a series.
pub struct Trace<'a> {
    series: &'a Series,
    /// For bars, the outline of each.
    polylines: Vec<Vec<Point>>,
    markers: Vec<Point>,
}

impl<'a> Trace<'a> {
    pub fn new(series: &'a Series, scales: &[Scale; 2], bounds: [[f64; 2]; 2]) -> Self {
        let locate_point =
            |&[x, y]: &[f64; 2]| scales[0].to_fraction(x, bounds[0]).zip(scales[1].to_fraction(y, bounds[1]));
        let create_outline = |[left, right]: &[[f64; 2]; 2]| {
            let ((left, top), (right, _)) = locate_point(left).zip(locate_point(right))?;
            Some(vec![(left, 0.0), (left, top), (right, top), (right, 0.0)])
        };
        let polylines = match series.kind {
            SeriesKind::Markers => Vec::new(),
            SeriesKind::Bars => series.points.as_chunks().0.iter().filter_map(create_outline).collect(),
            _ => clip_curve(series.points.iter().map(locate_point)),
        };
        let mut markers = Vec::new();
        if matches!(series.kind, SeriesKind::Markers | SeriesKind::LineWithMarkers) {
            // Markers within a thousandth of both axes are indistinguishable.
            let mut occupied_cells = HashSet::new();
            markers.extend(series.points.iter().filter_map(locate_point).filter(|&point| {
                clip_segment(point, point).is_some()
                    && occupied_cells.insert([point.0, point.1].map(|x| (1e3 * x) as i32))
            }));
        }
        Self { series, polylines, markers }
    }

    /// Draws the series, and adds it to the legend unless `label` is empty.
    pub fn draw<'b, B: DrawingBackend<ErrorType: 'static> + 'b>(
        &self,
        chart: &mut Chart<'b, B>,
        label: String,
    ) -> anyhow::Result<()> {
        let &Series { kind, colour, line_width, .. } = self.series;
        let stroke = colour.stroke_width(to_units(line_width));
        let dash_length = to_units(3.0 * line_width);
        let marker_radius = to_units(1.75 * line_width);
        let area = chart.plotting_area();
        for points in &self.polylines {
            match (kind, &points[..]) {
                (_, &[point]) => {
                    area.draw(&Circle::new(point, to_units(0.5 * line_width), colour.filled()))?
                }
                (SeriesKind::Bars, _) => {
                    let mut bar = Rectangle::new([points[1], points[3]], colour.filled());
                    bar.set_margin(0, 0, 0, to_units(1.0));
                    area.draw(&bar)?;
                }
                (SeriesKind::DashedLine, _) => {
                    area.draw(&DashedPathElement::new(points.clone(), dash_length, dash_length, stroke))?;
                }
                _ => area.draw(&PathElement::new(points.clone(), stroke))?,
            }
        }
        let annotation = chart.draw_series(
            self.markers.iter().map(|&point| Circle::new(point, marker_radius, colour.filled())),
        )?;
        if !label.is_empty() {
            let length = to_units(LEGEND_KEY_WIDTH - 8.0) as i32;
            let half_height = to_units(5.0) as i32;
            // Every key has the same three elements, and those that its kind lacks are transparent.
            let select_colour = |kinds: &[SeriesKind]| colour.mix(f64::from(kinds.contains(&kind)));
            let line_style =
                select_colour(&[SeriesKind::Line, SeriesKind::DashedLine, SeriesKind::LineWithMarkers])
                    .stroke_width(stroke.stroke_width);
            let marker_style = select_colour(&[SeriesKind::Markers, SeriesKind::LineWithMarkers]).filled();
            let bar_style = select_colour(&[SeriesKind::Bars]).filled();
            let dash_length = if kind == SeriesKind::DashedLine { dash_length } else { length as u32 };
            annotation.label(label).legend(move |origin| {
                EmptyElement::at(origin)
                    + DashedPathElement::new([(0, 0), (length, 0)], dash_length, dash_length, line_style)
                    + Circle::new((length / 2, 0), marker_radius, marker_style)
                    + Rectangle::new([(0, -half_height), (length, half_height)], bar_style)
            });
        }
        Ok(())
    }
}

/// A position where a legend of this size, in fractions of the axes, hides no part of `traces`.
pub fn find_legend_position(traces: &[Trace], [width, height]: [f64; 2]) -> Option<SeriesLabelPosition> {
    let candidates = [
        (SeriesLabelPosition::UpperRight, 1.0, 1.0),
        (SeriesLabelPosition::UpperLeft, 0.0, 1.0),
        (SeriesLabelPosition::LowerLeft, 0.0, 0.0),
        (SeriesLabelPosition::LowerRight, 1.0, 0.0),
        (SeriesLabelPosition::MiddleRight, 1.0, 0.5),
        (SeriesLabelPosition::UpperMiddle, 0.5, 1.0),
    ];
    candidates.into_iter().find_map(|(position, x_alignment, y_alignment)| {
        let to_legend = |(x, y): Point| {
            ((x - x_alignment) / width + x_alignment, (y - y_alignment) / height + y_alignment)
        };
        let hides_trace = |trace: &Trace| {
            let segments = trace.polylines.iter().flat_map(|points| points.array_windows().copied());
            let markers = trace.markers.iter().map(|&point| [point; 2]);
            segments
                .chain(markers)
                .any(|[start, end]| clip_segment(to_legend(start), to_legend(end)).is_some())
        };
        (!traces.iter().any(hides_trace)).then_some(position)
    })
}
