//! Draws a figure's panels as `plotters` charts. Lengths are in points.

use anyhow::Result;
use image::RgbImage;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::heat_map::HeatMap;
use super::render::{UNITS_PER_POINT, to_units};
use super::scale::Axis;
use super::series::{LEGEND_KEY_WIDTH, Trace, find_legend_position};
use super::text::{create_style, elide_text, fit_text, measure_width};
use super::{Figure, Panel, colours};

const TITLE_SIZE: f64 = 19.0;
const LABEL_SIZE: f64 = 16.0;
const TICK_LABEL_SIZE: f64 = 13.5;
const PANEL_TITLE_HEIGHT: f64 = 26.0;
const X_LABEL_AREA_HEIGHT: f64 = 48.0;
/// The width of a y label area, apart from its tick labels.
const Y_LABEL_AREA_PADDING: f64 = 36.0;
const MARGIN: f64 = 10.0;
const RIGHT_MARGIN: f64 = 24.0;
const COLOUR_BAR_WIDTH: f64 = 14.0;
const LEGEND_PADDING: f64 = 6.0;
const LEGEND_ROW_HEIGHT: f64 = 19.7;
const MAX_Y_TICKS: usize = 7;
const GRID_COLOUR: RGBColor = RGBColor(230, 230, 230);

pub type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<Axis, Axis>>;

/// An image to stretch over a rectangle, in backend coordinates.
pub struct Overlay<'a> {
    pub image: &'a RgbImage,
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

/// Draws everything but the heat maps' images, which it returns.
pub fn draw_figure<'a, B: DrawingBackend<ErrorType: 'static>>(
    figure: &'a Figure,
    root: &DrawingArea<B, Shift>,
) -> Result<Vec<Overlay<'a>>> {
    let (title_area, body) = root.split_vertically(to_units(figure.get_title_height()));
    draw_title(&title_area.margin(0, 0, to_units(MARGIN), to_units(MARGIN)), &figure.title, TITLE_SIZE)?;
    let row_count = figure.panels.len().div_ceil(figure.column_count);
    let areas = body.split_evenly((row_count, figure.column_count));
    let bounds: Vec<_> = figure.panels.iter().map(Panel::fit_bounds).collect();
    // One width for all panels aligns their frames.
    let y_label_width = (figure.panels.iter().zip(&bounds))
        .map(|(panel, bounds)| measure_tick_labels(&panel.scales[1].create_axis(bounds[1], MAX_Y_TICKS)))
        .fold(0.0, f64::max);
    let has_titles = figure.panels.iter().any(|panel| !panel.title.is_empty());
    let mut overlays = Vec::new();
    for ((panel, area), bounds) in figure.panels.iter().zip(areas).zip(bounds) {
        let (title_area, area) =
            area.split_vertically(to_units(if has_titles { PANEL_TITLE_HEIGHT } else { 0.0 }));
        let left = to_units(MARGIN + Y_LABEL_AREA_PADDING + y_label_width);
        let right = to_units(RIGHT_MARGIN + panel.heat_map.as_ref().map_or(0.0, measure_colour_bar));
        draw_title(&title_area.margin(0, 0, left, right), &panel.title, LABEL_SIZE)?;
        let mut area = area.margin(to_units(MARGIN), to_units(MARGIN), to_units(MARGIN), 0);
        if let Some(heat_map) = &panel.heat_map {
            let bar_area;
            (area, bar_area) = area.split_horizontally(area.dim_in_pixel().0.saturating_sub(right));
            overlays.push(draw_colour_bar(heat_map, &bar_area)?);
        }
        overlays.extend(draw_panel(panel, &area, bounds, Y_LABEL_AREA_PADDING + y_label_width)?);
    }
    Ok(overlays)
}

fn get_size<B: DrawingBackend>(area: &DrawingArea<B, Shift>) -> [f64; 2] {
    <[u32; 2]>::from(area.dim_in_pixel()).map(|length| f64::from(length) / UNITS_PER_POINT)
}

fn measure_tick_labels(axis: &Axis) -> f64 {
    axis.ticks.iter().map(|(_, label)| measure_width(label, TICK_LABEL_SIZE)).fold(0.0, f64::max)
}

fn measure_colour_bar(HeatMap { scale, bounds, .. }: &HeatMap) -> f64 {
    COLOUR_BAR_WIDTH + Y_LABEL_AREA_PADDING + measure_tick_labels(&scale.create_axis(*bounds, MAX_Y_TICKS))
}

fn draw_title<B: DrawingBackend<ErrorType: 'static>>(
    area: &DrawingArea<B, Shift>,
    title: &str,
    size: f64,
) -> Result<()> {
    let [width, height] = get_size(area);
    let (title, style) = fit_text(title, size, width);
    let centre = (to_units(0.5 * width) as i32, to_units(0.6 * height) as i32);
    Ok(area.draw_text(&title, &style.pos(Pos::new(HPos::Center, VPos::Center)), centre)?)
}

fn draw_panel<'a, B: DrawingBackend<ErrorType: 'static>>(
    panel: &'a Panel,
    area: &DrawingArea<B, Shift>,
    [x_bounds, mut y_bounds]: [[f64; 2]; 2],
    y_label_area_width: f64,
) -> Result<Option<Overlay<'a>>> {
    let [x_scale, y_scale] = &panel.scales;
    let [area_width, area_height] = get_size(area);
    let available_width = area_width - y_label_area_width;
    let mut x_axis = x_scale.create_axis(x_bounds, (available_width / 55.0).max(4.0) as usize);
    let x_label_width = measure_tick_labels(&x_axis);
    if (x_label_width + MARGIN) * x_axis.ticks.len() as f64 > available_width {
        x_axis.ticks = x_axis.ticks.into_iter().step_by(2).collect();
    }
    let right_margin = if panel.heat_map.is_some() { 0.0 } else { RIGHT_MARGIN.max(0.5 * x_label_width) };
    let width = available_width - right_margin;
    let height = area_height - X_LABEL_AREA_HEIGHT;

    let max_label_width = width - LEGEND_KEY_WIDTH - 4.0 * LEGEND_PADDING;
    let labels: Vec<String> = panel
        .series
        .iter()
        .map(|series| elide_text(&series.label, TICK_LABEL_SIZE, max_label_width))
        .collect();
    let label_widths: Vec<f64> = labels
        .iter()
        .filter(|label| !label.is_empty())
        .map(|label| measure_width(label, TICK_LABEL_SIZE))
        .collect();
    let legend_width =
        label_widths.iter().copied().fold(0.0, f64::max) + LEGEND_KEY_WIDTH + 4.0 * LEGEND_PADDING;
    let legend_height = label_widths.len() as f64 * LEGEND_ROW_HEIGHT + 3.0 * LEGEND_PADDING;
    let create_traces = |y_bounds| -> Vec<Trace> {
        panel.series.iter().map(|series| Trace::new(series, &panel.scales, [x_bounds, y_bounds])).collect()
    };
    let mut traces = create_traces(y_bounds);
    let legend_size = [legend_width / width, legend_height / height];
    let legend_position = (!label_widths.is_empty()).then(|| {
        find_legend_position(&traces, legend_size).unwrap_or_else(|| {
            // Every position hides data, so the y axis is extended to put the legend above the data.
            y_bounds[1] = y_bounds[0] + (y_bounds[1] - y_bounds[0]) / (1.0 - legend_size[1].min(0.5));
            traces = create_traces(y_bounds);
            SeriesLabelPosition::UpperRight
        })
    });

    let mut chart = ChartBuilder::on(area)
        .margin_right(to_units(right_margin))
        .x_label_area_size(to_units(X_LABEL_AREA_HEIGHT))
        .y_label_area_size(to_units(y_label_area_width))
        .build_cartesian_2d(x_axis, y_scale.create_axis(y_bounds, MAX_Y_TICKS))?;
    draw_axes(&mut chart, [&x_scale.label, &y_scale.label], [width, height])?;
    for (trace, label) in traces.iter().zip(labels) {
        trace.draw(&mut chart, label)?;
    }
    if let Some(position) = legend_position {
        (chart.configure_series_labels().position(position))
            .label_font(create_style(TICK_LABEL_SIZE))
            .margin(to_units(LEGEND_PADDING))
            .legend_area_size(to_units(LEGEND_KEY_WIDTH))
            .background_style(WHITE.mix(0.85))
            .border_style(GRID_COLOUR.stroke_width(to_units(1.0)))
            .draw()?;
    }
    draw_frame(&chart)?;
    Ok(panel.heat_map.as_ref().map(|heat_map| create_overlay(&heat_map.image, &chart)))
}

fn draw_colour_bar<'a, B: DrawingBackend<ErrorType: 'static>>(
    heat_map: &'a HeatMap,
    area: &DrawingArea<B, Shift>,
) -> Result<Overlay<'a>> {
    let mut chart = ChartBuilder::on(area)
        .margin_left(to_units(RIGHT_MARGIN - MARGIN))
        .margin_right(to_units(MARGIN))
        .margin_bottom(to_units(X_LABEL_AREA_HEIGHT))
        .right_y_label_area_size(to_units(measure_colour_bar(heat_map) - COLOUR_BAR_WIDTH))
        .build_cartesian_2d(Axis::default(), heat_map.scale.create_axis(heat_map.bounds, MAX_Y_TICKS))?;
    draw_axes(&mut chart, ["", &heat_map.scale.label], [f64::MAX, get_size(area)[1] - X_LABEL_AREA_HEIGHT])?;
    draw_frame(&chart)?;
    Ok(create_overlay(&heat_map.colour_bar, &chart))
}

/// Draws the grid, the ticks and the labels of axes of these `lengths`.
fn draw_axes<B: DrawingBackend<ErrorType: 'static>>(
    chart: &mut Chart<B>,
    labels: [&str; 2],
    lengths: [f64; 2],
) -> Result<()> {
    let [x, y] = [0, 1].map(|index| fit_text(labels[index], LABEL_SIZE, lengths[index]));
    let label_style = if x.1.font.get_size() < y.1.font.get_size() { x.1 } else { y.1 };
    Ok(chart
        .configure_mesh()
        .x_desc(x.0)
        .y_desc(y.0)
        .axis_desc_style(label_style)
        .label_style(create_style(TICK_LABEL_SIZE))
        .axis_style(colours::BLACK.stroke_width(to_units(1.0)))
        .set_all_tick_mark_size(to_units(4.0))
        .bold_line_style(GRID_COLOUR.stroke_width(to_units(1.0)))
        .light_line_style(TRANSPARENT)
        .draw()?)
}

fn draw_frame<B: DrawingBackend<ErrorType: 'static>>(chart: &Chart<B>) -> Result<()> {
    let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)];
    Ok(chart.plotting_area().draw(&PathElement::new(corners, colours::BLACK.stroke_width(to_units(1.0))))?)
}

/// `image` over the inside of the chart's frame.
fn create_overlay<'a, B: DrawingBackend>(image: &'a RgbImage, chart: &Chart<B>) -> Overlay<'a> {
    let (x, y) = chart.plotting_area().get_pixel_range();
    let inset = to_units(0.5);
    let origin = [x.start, y.start].map(|start| start as u32 + inset);
    Overlay {
        image,
        origin,
        size: [x.len(), y.len()].map(|length| (length as u32).saturating_sub(2 * inset + 2)),
    }
}
