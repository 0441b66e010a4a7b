//! The calls' time from Rust. compare.py describes the argument, the cells and what is printed.

use std::f64::consts::TAU;
use std::time::Instant;

use landau::heat_flux::{Closure, Line, LineOutput, Workspace, evaluate};
use landau::{Cell, Cells, DampingArrays, Model, Options, StepArrays, StepCells, WaveStates};
use ndarray::{Array2, ArrayViewMut1, ArrayViewMut2, Axis, ShapeBuilder};

const MIN_CELL_COUNT: usize = 1_000_000;
const FIELD_COUNT: usize = 10;
const LINE_CELL_COUNT: usize = 1024;

fn print_time(start: Instant, cells: usize) {
    println!("{}", 1e9 * start.elapsed().as_secs_f64() / cells as f64);
}

fn split_fields(cells: ArrayViewMut2<f64>) -> [ArrayViewMut1<f64>; FIELD_COUNT] {
    let mut columns = cells.into_axis_iter_mut(Axis(1));
    std::array::from_fn(|_| columns.next().expect("a column for each field"))
}

fn time_query(model: &Model, count: usize, batch: usize, contiguous: bool) -> landau::Result<Array2<f64>> {
    let low = [0.9, 0.9, 0.25, 0.0, 0.0];
    let width = [0.2, 0.2, 0.6, 0.2, 55.0];
    let mut values = Array2::zeros((count, FIELD_COUNT).set_f(contiguous));
    let mut seed = 1u64;
    for ((_, f), value) in values.indexed_iter_mut() {
        seed = seed * 48271 % 2_147_483_647;
        *value = if f < 5 { low[f] + width[f] * seed as f64 / 2_147_483_647.0 } else { 0.0 };
    }
    let start = Instant::now();
    if batch == 1 {
        for mut v in values.rows_mut() {
            let cell =
                Cell { density: v[0], temperature: v[1], wavenumber: v[2], amplitude: v[3], age: v[4] };
            v[7] = model.damping(cell)?.wave_energy;
        }
    } else {
        for cells in values.axis_chunks_iter_mut(Axis(0), batch) {
            let [n, t, k, a, age, outputs @ ..] = split_fields(cells);
            let [density, temperature, wavenumber, a, age] = [&n, &t, &k, &a, &age].map(|f| f.view().into());
            let [damping_rate, frequency, wave_energy, heating_rate, field_energy_density] =
                outputs.map(|field| Some(field.into()));
            let mut out = DampingArrays {
                damping_rate,
                frequency,
                wave_energy,
                heating_rate,
                field_energy_density,
                ..Default::default()
            };
            let cells = Cells { density, temperature, wavenumber, amplitude: Some(a), age: Some(age) };
            model.query(batch, &cells, &mut out)?;
        }
    }
    print_time(start, count);
    Ok(values)
}

fn time_advance(model: &Model, mut values: Array2<f64>, batch: usize) -> landau::Result<()> {
    values.slice_mut(ndarray::s![.., 8..]).fill(0.0);
    let start = Instant::now();
    for cells in values.axis_chunks_iter_mut(Axis(0), batch) {
        let [n, t, k, _, _, heat, _, state @ ..] = split_fields(cells);
        let [density, temperature, wavenumber] = [&n, &t, &k].map(|field| field.view().into());
        let [energy, weighted_age, weighted_decay] = state.map(Into::into);
        model.advance(
            batch,
            20.0,
            &StepCells { density, temperature, wavenumber, injected_energy: None, injected_power: None },
            &mut WaveStates { energy, weighted_age, weighted_decay },
            &mut StepArrays { heat: Some(heat.into()), ..Default::default() },
        )?;
    }
    print_time(start, values.nrows());
    Ok(())
}

fn time_closure() -> landau::Result<()> {
    let n: Vec<f64> =
        (0..LINE_CELL_COUNT).map(|i| 1.0 + 0.1 * (TAU * i as f64 / LINE_CELL_COUNT as f64).cos()).collect();
    let [u, h, mut dq, mut h_rate] = [[0.0; LINE_CELL_COUNT]; 4];
    let line = Line::new(18.0, &n, &u, &n);
    let history = Closure::learned(&Model::open("closure", Options::default())?)?.start(&line)?;
    let mut workspace = Workspace::default();
    let start = Instant::now();
    for _ in 0..LINE_CELL_COUNT {
        let out = LineOutput {
            heat_flux: None,
            heat_flux_gradient: Some((&mut dq).into()),
            h_rate: Some((&mut h_rate).into()),
        };
        evaluate(&history, 5.0, &line, (&h).into(), out, &mut workspace)?;
    }
    print_time(start, LINE_CELL_COUNT * LINE_CELL_COUNT);
    Ok(())
}

fn main() -> landau::Result<()> {
    let batch = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(MIN_CELL_COUNT);
    let model = Model::new()?;
    let count = batch.max(MIN_CELL_COUNT);
    time_query(&model, count, batch, false)?;
    time_advance(&model, time_query(&model, count, batch, true)?, batch)?;
    time_closure()
}
