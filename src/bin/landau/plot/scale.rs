//! The range of an axis and its tick labels, as a coordinate system for `plotters`.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::{RangedCoordf64, RangedCoordi32};

/// The maximum span of a logarithmic axis whose range is not fixed.
const MAX_DECADES: f64 = 18.0;

/// The settings of one axis.
#[derive(Clone, Debug, Default)]
pub struct Scale {
    pub label: String,
    pub is_log: bool,
    pub range: Option<[f64; 2]>,
    pub ticks: Option<Vec<f64>>,
}

impl Scale {
    /// `value` in the coordinate in which the axis is linear, or `None` if the axis cannot show it.
    pub fn to_linear(&self, value: f64) -> Option<f64> {
        Some(if self.is_log { value.log10() } else { value }).filter(|coordinate| coordinate.abs() < 1e300)
    }

    /// The inverse of [`Self::to_linear`].
    pub fn to_value(&self, coordinate: f64) -> f64 {
        if self.is_log { 10f64.powf(coordinate) } else { coordinate }
    }

    /// The minimum and maximum linear coordinates of `values`, widened if they coincide.
    pub fn find_bounds(&self, values: impl Iterator<Item = f64>) -> [f64; 2] {
        let coordinates = values.filter_map(|value| self.to_linear(value));
        let [min, max] = coordinates.fold([f64::MAX, f64::MIN], |[min, max], x| [min.min(x), max.max(x)]);
        if min > max {
            [0.0, 1.0]
        } else if max - min <= 1e-11 * max.abs() + if self.is_log { 1e-11 } else { 1e-300 } {
            let padding = if self.is_log || max.abs() < 1e-290 { 0.5 } else { 0.1 * max.abs() };
            [min - padding, max + padding]
        } else {
            [min, max]
        }
    }

    /// The fixed range, or else the bounds of `values` with `margin_fraction` of their span at each end.
    pub fn fit_bounds(&self, values: impl Iterator<Item = f64>, margin_fraction: f64) -> [f64; 2] {
        if let Some(range) = self.range {
            return self.find_bounds(range.into_iter());
        }
        let [min, max] = self.find_bounds(values);
        let min = if self.is_log { min.max(max - MAX_DECADES) } else { min };
        let margin = margin_fraction * (max - min);
        [if min == 0.0 && !self.is_log { min } else { min - margin }, max + margin]
    }

    /// The position of `value` on an axis with these `bounds`, which are at 0 and 1.
    pub fn to_fraction(&self, value: f64, [min, max]: [f64; 2]) -> Option<f64> {
        self.to_linear(value).map(|coordinate| ((coordinate - min) / (max - min)).clamp(-1e6, 1e6))
    }

    /// The axis over `bounds`, with about `max_count` ticks at most.
    pub fn create_axis(&self, bounds: [f64; 2], max_count: usize) -> Axis {
        let [min, max] = bounds;
        let ticks = match &self.ticks {
            Some(values) => values.iter().map(|&value| (value, value.to_string())).collect(),
            None if self.is_log && max - min > 0.7 => list_log_ticks(bounds, max_count),
            None => list_linear_ticks(bounds.map(|bound| self.to_value(bound).min(f64::MAX)), max_count),
        };
        let locate_tick = |(value, label)| {
            let fraction = self.to_fraction(value, bounds).filter(|x| (-1e-6..1.000001).contains(x))?;
            Some((fraction.clamp(0.0, 1.0), label))
        };
        Axis { ticks: ticks.into_iter().filter_map(locate_tick).collect() }
    }
}

/// An axis from 0 to 1, with the position and the label of each tick.
#[derive(Default)]
pub struct Axis {
    pub ticks: Vec<(f64, String)>,
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, fraction: &f64, pixel_range: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(fraction, pixel_range)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|(fraction, _)| *fraction).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, fraction: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *fraction).map_or_default(|tick| tick.1.clone())
    }
}

fn list_log_ticks([min, max]: [f64; 2], max_count: usize) -> Vec<(f64, String)> {
    let mantissas: &[f64] = if max - min < 2.1 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let is_decimal = min >= -2.2 && max < 3.7;
    let create_tick = |mantissa: f64, exponent: i32| {
        let value = mantissa * 10f64.powi(exponent);
        let decimal = || format_decimal(value, exponent);
        (value, if is_decimal { decimal() } else { format_scientific(&mantissa.to_string(), exponent) })
    };
    let exponents = RangedCoordi32::from(min.floor() as i32..max.ceil() as i32).key_points(max_count + 2);
    exponents
        .into_iter()
        .flat_map(|exponent| mantissas.iter().map(move |&m| create_tick(m, exponent)))
        .collect()
}

fn list_linear_ticks([min, max]: [f64; 2], max_count: usize) -> Vec<(f64, String)> {
    // `plotters` compares with an absolute epsilon, so it gets the range in units of a power of ten.
    let exponent = min.abs().max(max.abs()).log10().floor().max(-307.0) as i32;
    let unit = 10f64.powi(exponent);
    let mantissas = RangedCoordf64::from(min / unit..max / unit).key_points(max_count);
    let step = if let [first, second, ..] = mantissas[..] { second - first } else { 0.01 };
    let step_exponent = (1.1 * step).log10().floor() as i32;
    let format_label = |mantissa: f64| match exponent {
        _ if mantissa.abs() < 0.1 * step => "0".into(),
        -3..=4 => format_decimal(mantissa * unit, step_exponent + exponent),
        _ => format_scientific(&format_decimal(mantissa, step_exponent), exponent),
    };
    mantissas.iter().map(|&mantissa| (mantissa * unit, format_label(mantissa))).collect()
}

/// `value`, rounded to its digit for 10^`exponent`.
fn format_decimal(value: f64, exponent: i32) -> String {
    format!("{value:.*}", (-exponent).max(0) as usize).replace('-', "−")
}

fn format_scientific(mantissa: &str, exponent: i32) -> String {
    const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let to_superscript = |c: char| c.to_digit(10).map_or('⁻', |digit| SUPERSCRIPTS[digit as usize]);
    let exponent: String = exponent.to_string().chars().map(to_superscript).collect();
    if mantissa == "1" { format!("10{exponent}") } else { format!("{mantissa}×10{exponent}") }
}
