//! The panels and figures that several commands share.

use landau::kinetic::PhaseSpace;
use landau::plasma::find_landau_root;
use ndarray::{Axis, s};

use super::{Figure, Panel, colours};

pub const TIME_LABEL: &str = "time ωₚt";
/// A phase-space panel ends at the speed where f falls below this fraction of its peak.
const MIN_VISIBLE_FRACTION: f64 = 3e-4;
/// The dispersion figure marks at most this many wavenumbers.
const MAX_MARKER_COUNT: usize = 20;

/// Empty axes for W(t) that fit `energy`. They clip the zeros between a standing wave's peaks.
pub fn create_energy_panel(energy: &[f64]) -> Panel {
    let find_max = |values: &[f64]| values.iter().copied().filter(|w| w.is_finite()).fold(0.0, f64::max);
    let find_positive_min =
        |values: &mut dyn Iterator<Item = f64>| values.filter(|&w| w > 0.0).fold(f64::MAX, f64::min);
    let min_peak = find_positive_min(&mut energy.chunks(energy.len().div_ceil(8).max(1)).map(find_max));
    let y_min = (0.5 * find_positive_min(&mut energy.iter().copied())).max(min_peak / 200.0);
    let y_max = 2.0 * find_max(energy);
    let panel = Panel::new(TIME_LABEL, "field energy W = ∫E² dx");
    if y_min < y_max { panel.with_log_y().with_y_range(y_min, y_max) } else { panel }
}

/// The curve `actual` of W(t), dashed, over the kinetic one.
pub fn create_comparison_panel(times: &[f64], kinetic: &[f64], label: &str, actual: &[f64]) -> Panel {
    create_energy_panel(kinetic)
        .add_line("kinetic", times, kinetic)
        .with_colour(colours::SKY_BLUE)
        .with_line_width(4.0)
        .add_dashed_line(label, times, actual)
        .with_colour(colours::BLACK)
        .with_line_width(1.5)
}

/// The least damped root from k = 0 to 1 or the maximum of `wavenumbers`, which get markers if they are few.
pub fn create_dispersion_figure(wavenumbers: &[f64]) -> Figure {
    let marked: Vec<f64> = wavenumbers.iter().map(|k| k.abs()).collect();
    let max_wavenumber = marked.iter().copied().fold(1.0, f64::max);
    let grid: Vec<f64> = (0..=200).map(|i| max_wavenumber * f64::from(i) / 200.0).collect();
    let create_panel = |label: &str, part_index: usize| {
        let evaluate_part = |&k: &f64| {
            find_landau_root(k).map_or(f64::NAN, |root| [root.frequency, root.damping_rate][part_index])
        };
        let evaluate_all = |k: &[f64]| k.iter().map(evaluate_part).collect::<Vec<_>>();
        let panel = Panel::new("wavenumber kλᴅ", label)
            .add_line("", &grid, &evaluate_all(&grid))
            .with_line_width(2.5);
        if marked.len() > MAX_MARKER_COUNT {
            return panel;
        }
        panel.add_markers("", &marked, &evaluate_all(&marked)).with_line_width(3.0)
    };
    let panels = [create_panel("frequency ω/ωₚ", 0), create_panel("damping rate γ/ωₚ", 1)];
    Figure::new("The least damped Langmuir wave", panels)
}

/// f on a logarithmic scale, which shows trapped electrons, and its perturbation, which shows filamentation.
pub fn create_phase_space_panels(PhaseSpace { period, v_max, distribution }: &PhaseSpace) -> [Panel; 2] {
    let mean = distribution.mean_axis(Axis(0)).expect("the grid has points");
    let peak = distribution.fold(0.0, |a: f64, b| a.max(*b));
    let is_visible = |(a, b): (&f64, &f64)| a.max(*b) > MIN_VISIBLE_FRACTION * peak;
    let hidden_count = mean.iter().zip(mean.iter().rev()).position(is_visible).unwrap_or(0);
    let visible = s![.., hidden_count..mean.len() - hidden_count];
    let max_speed = v_max * (1.0 - 2.0 * hidden_count as f64 / mean.len() as f64);
    let logarithm = distribution.mapv(|f| (f / peak).max(0.3 * MIN_VISIBLE_FRACTION).log10());
    [("log₁₀ (f / max f)", logarithm), ("f − ⟨f⟩ₓ", distribution - &mean)].map(|(label, values)| {
        Panel::new("x", "v").with_heat_map(
            label,
            [0.0, *period],
            [-max_speed, max_speed],
            values.slice(visible),
        )
    })
}
