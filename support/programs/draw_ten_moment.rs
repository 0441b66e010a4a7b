//! Draws the output of `cpp/examples/ten_moment`: `draw_ten_moment OUTPUT_DIRECTORY PICTURE.png`.

#[allow(dead_code, unused_imports)]
#[path = "../../src/bin/landau/plot/mod.rs"]
mod plot;

use std::path::Path;

use anyhow::{Context, Result};
use ndarray::Array2;
use plot::{Figure, Panel, colours};

/// The growth rates of the amplitude in kinetic theory, as in the example's `problems.hpp`.
const LANGMUIR_GROWTH_RATE: f64 = -0.066128;
const WEIBEL_GROWTH_RATE: f64 = 0.027837;

fn read_columns<const N: usize>(path: &Path) -> Result<[Vec<f64>; N]> {
    let rows: Vec<Vec<f64>> = csv::Reader::from_path(path)
        .and_then(|reader| reader.into_deserialize().collect())
        .with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        rows.len() > 1 && rows[0].len() == N,
        "{} must have {N} columns and at least 2 rows",
        path.display()
    );
    Ok(std::array::from_fn(|column| rows.iter().map(|row| row[column]).collect()))
}

fn add_closures(panel: Panel, [times, tensor_closure, constant_k0]: &[Vec<f64>; 3]) -> Panel {
    panel.add_line("tensor closure", times, tensor_closure).add_line("constant k0", times, constant_k0)
}

/// Draws a wave's energy, and the slope of `growth_rate` through the tensor closure's maximum in the second half.
fn create_wave_panel(path: &Path, energy_label: &str, growth_rate: f64) -> Result<Panel> {
    let columns = read_columns(path)?;
    let [times, energies, _] = &columns;
    let indices = times.len() / 2..times.len();
    let peak = indices.max_by(|&left, &right| energies[left].total_cmp(&energies[right])).unwrap_or_default();
    let interval = [times[times.len() / 4], times[times.len() - 1]];
    let theory = interval.map(|time| energies[peak] * (2.0 * growth_rate * (time - times[peak])).exp());
    let max_energy = energies.iter().copied().fold(0.0, f64::max);
    let mut panel = Panel::new("ωₚt", energy_label).with_log_y();
    if growth_rate < 0.0 {
        // An oscillating energy passes through zero, which would stretch a logarithmic axis.
        panel = panel.with_y_range(1e-5 * max_energy, 2.0 * max_energy);
    }
    Ok(add_closures(panel, &columns)
        .add_dashed_line("kinetic rate", &interval, &theory)
        .with_colour(colours::BLACK))
}

/// Draws the tensor closure's current in the lower half of the square grid, which holds one sheet.
fn create_current_panel(path: &Path) -> Result<Panel> {
    let [x, _, tensor_closure, _] = read_columns(path)?;
    let side_count = x.len().isqrt();
    let length = 2.0 * x[0] * side_count as f64;
    let currents = -Array2::from_shape_vec((side_count, side_count), tensor_closure)?;
    let lower_sheet = currents.slice(ndarray::s![.., ..side_count / 2]);
    Ok(Panel::new("x/dᵢ", "y/dᵢ").with_heat_map(
        "current along −z",
        [0.0, length],
        [0.0, length / 2.0],
        lower_sheet,
    ))
}

fn main() -> Result<()> {
    let [_, directory, figure_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: draw_ten_moment OUTPUT_DIRECTORY PICTURE.png")
    };
    let directory = Path::new(directory);
    let panels = [
        create_wave_panel(&directory.join("langmuir.csv"), "electric energy", LANGMUIR_GROWTH_RATE)?
            .with_title("Langmuir damping at 45°"),
        create_wave_panel(&directory.join("weibel.csv"), "magnetic energy", WEIBEL_GROWTH_RATE)?
            .with_title("Weibel instability at 45°"),
        add_closures(
            Panel::new("Ωᵢt", "reconnected flux"),
            &read_columns(&directory.join("reconnection.csv"))?,
        )
        .with_title("Reconnection of a Harris sheet"),
        create_current_panel(&directory.join("reconnection_current.csv"))?
            .with_title("Final sheet, with the tensor closure"),
    ];
    let figure = Figure::new("A ten-moment code with the tensor closure and with a constant k0", panels);
    Ok(figure.with_panel_size(480.0, 300.0).save(figure_path.as_ref())?)
}
