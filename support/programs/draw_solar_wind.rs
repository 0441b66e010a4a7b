//! Draws the output of `cpp/examples/solar_wind.cpp`: `draw_solar_wind GRID.csv PICTURE.png`.

#[allow(dead_code, unused_imports)]
#[path = "../../src/bin/landau/plot/mod.rs"]
mod plot;

use ndarray::{Array2, Axis};
use plot::{Figure, Panel};

fn main() -> anyhow::Result<()> {
    let [_, grid_path, figure_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: draw_solar_wind GRID.csv PICTURE.png")
    };
    let rows: Vec<[f64; 8]> = csv::Reader::from_path(grid_path)?.deserialize().collect::<Result<_, _>>()?;
    let nx = rows.iter().take_while(|row| row[1] == rows[0][1]).count();
    let cells = Array2::from(rows);
    let cells = cells.to_shape((cells.nrows() / nx, nx, 8))?;
    let extract_field = |column: usize| cells.index_axis(Axis(2), column).t().to_owned();
    let [width, height] = [nx, cells.len_of(Axis(0))].map(|count| 2e-6 * cells[[0, 0, 0]] * count as f64);
    let create_panel = |title: &str, unit: &str, values: Array2<f64>| {
        Panel::new("x (1000 km)", "y (1000 km)").with_title(title).with_heat_map(
            unit,
            [0.0, width],
            [-height / 2.0, height / 2.0],
            values.view(),
        )
    };
    let panels = [
        create_panel("Electron density after 6.5 s", "cm⁻³", extract_field(2) * 1e-6),
        create_panel(
            "Wave energy at the start (left) and after 6.5 s",
            "fJ/m³",
            (extract_field(3) + extract_field(4)) * 1e15,
        ),
        create_panel(
            "Electron pressure added after 16 s",
            "fPa",
            extract_field(5).mapv(|pressure| pressure.max(0.0) * 1e15),
        ),
        create_panel(
            "Kinetic score after 6.5 s, where above 0.1",
            "score",
            extract_field(6) * extract_field(7),
        ),
    ];
    let figure = Figure::new("A Langmuir wave packet, absorbed at a density drop in the solar wind", panels);
    Ok(figure.with_panel_size(560.0, 300.0).save(figure_path.as_ref())?)
}
