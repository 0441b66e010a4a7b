//! A line that owns its arrays, and random ones.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::LazyLock;

use landau::Result;
use landau::heat_flux::line::{
    AllGather, Boundary, LineClosure, LineInputs, LineOptions, LineOutputs, LineStatus, LineView,
};
use landau::network::ModelFile;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const CLOSED_ENDS: [[Boundary; 2]; 2] = [[Boundary::Periodic; 2], [Boundary::Wall; 2]];
pub const ALL_ENDS: [[Boundary; 2]; 5] = [
    [Boundary::Periodic; 2],
    [Boundary::Wall; 2],
    [Boundary::Open; 2],
    [Boundary::Wall, Boundary::Open],
    [Boundary::Open, Boundary::Wall],
];

/// The values that a learned model adds to each cell of the state.
pub const TAIL_LEN: usize = landau::network::tail::FIELD_COUNT + 2;
pub static LEARNED_MODEL: LazyLock<ModelFile> = LazyLock::new(|| ModelFile::open("line-closure").unwrap());

pub fn create_rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn compute_max_abs(values: impl IntoIterator<Item = f64>) -> f64 {
    landau::plasma::max_or_nan(values.into_iter().map(f64::abs).chain([0.0]))
}

/// The largest difference, relative to the largest expected value. A NaN gives a NaN.
pub fn compute_relative_difference(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let difference = compute_max_abs(actual.iter().zip(expected).map(|(actual, expected)| actual - expected));
    difference / compute_max_abs(expected.iter().copied()).max(f64::MIN_POSITIVE)
}

pub fn add_scaled(values: &[f64], factor: f64, increments: &[f64]) -> Vec<f64> {
    values.iter().zip(increments).map(|(value, increment)| value + factor * increment).collect()
}

/// One classical Runge-Kutta step. `compute_rate` takes the time into the step.
pub fn step_runge_kutta(
    values: &mut Vec<f64>,
    dt: f64,
    mut compute_rate: impl FnMut(f64, &[f64]) -> Vec<f64>,
) {
    let mut rate = compute_rate(0.0, values);
    let mut result = add_scaled(values, dt / 6.0, &rate);
    for (offset, weight) in [(dt / 2.0, dt / 3.0), (dt / 2.0, dt / 3.0), (dt, dt / 6.0)] {
        rate = compute_rate(offset, &add_scaled(values, offset, &rate));
        result = add_scaled(&result, weight, &rate);
    }
    *values = result;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub ends: [Boundary; 2],
    pub widths: Vec<f64>,
    pub density: Vec<f64>,
    pub velocity: Vec<f64>,
    /// p∥, and p⊥ if magnetized.
    pub pressures: Vec<Vec<f64>>,
    pub magnetic_field: Option<Vec<f64>>,
    pub collision_rate: Option<Vec<f64>>,
    pub area: Option<Vec<f64>>,
    pub state: Vec<f64>,
}

/// The outputs of `evaluate`, for each pressure.
#[derive(Clone, Debug, PartialEq)]
pub struct Rates {
    pub divergences: Vec<Vec<f64>>,
    pub heat_fluxes: Vec<Vec<f64>>,
    pub state_rate: Vec<f64>,
    pub status: LineStatus,
}

fn create_view(values: Option<&Vec<f64>>) -> Option<LineView<'_>> {
    values.map(LineView::from)
}

impl Line {
    /// ρ = p = 1 at rest, on equal cells.
    pub fn create_uniform(cell_count: usize, length: f64, ends: [Boundary; 2], is_magnetized: bool) -> Self {
        let chain_count = 1 + usize::from(is_magnetized);
        Self {
            ends,
            widths: vec![length / cell_count as f64; cell_count],
            density: vec![1.0; cell_count],
            velocity: vec![0.0; cell_count],
            pressures: vec![vec![1.0; cell_count]; chain_count],
            magnetic_field: is_magnetized.then(|| vec![1.0; cell_count]),
            collision_rate: None,
            area: None,
            state: vec![0.0; 8 * chain_count * cell_count],
        }
    }

    /// Contrasts of 100 in density and 10 in temperature, each smooth, stepped or noisy. The widths, flow,
    /// collisions, area and state are random too.
    pub fn create_random(
        rng: &mut ChaCha8Rng,
        cell_count: usize,
        ends: [Boundary; 2],
        is_magnetized: bool,
    ) -> Self {
        let mut line = Self::create_uniform(cell_count, 1.0, ends, is_magnetized);
        line.widths = create_profile(rng, cell_count, 4.0);
        line.density = create_profile(rng, cell_count, 100.0);
        let speed = [0.0, 0.1, 2.0][rng.random_range(0..3)];
        line.velocity =
            create_profile(rng, cell_count, 3.0).iter().map(|value| speed * (value - 1.5)).collect();
        for pressure in &mut line.pressures {
            *pressure = create_profile(rng, cell_count, 10.0)
                .iter()
                .zip(&line.density)
                .map(|(t, rho)| t * rho)
                .collect();
        }
        line.magnetic_field = is_magnetized.then(|| create_profile(rng, cell_count, 3.0));
        let rate = 10.0_f64.powf(rng.random_range(-3.0..2.0));
        line.collision_rate = rng
            .random_bool(0.5)
            .then(|| create_profile(rng, cell_count, 30.0).iter().map(|value| rate * value).collect());
        line.area = rng.random_bool(0.5).then(|| create_profile(rng, cell_count, 5.0));
        let amplitude = [0.0, 0.1, 3.0][rng.random_range(0..3)];
        let masses = line.compute_masses();
        for (values, mass) in line.state.chunks_mut(8 * line.pressures.len()).zip(masses) {
            values.fill_with(|| amplitude * mass.sqrt() * rng.random_range(-1.0..1.0));
        }
        line
    }

    /// Selects the learned closure, whose fields are `get_field(cell, field)`.
    pub fn add_learned_tail(mut self, mut get_field: impl FnMut(usize, usize) -> f64) -> Self {
        let chains = std::mem::take(&mut self.state);
        for (cell, levels) in chains.chunks(8 * self.pressures.len()).enumerate() {
            self.state.extend(levels);
            self.state.extend((0..TAIL_LEN).map(|field| get_field(cell, field)));
        }
        self
    }

    pub fn count_cell_values(&self) -> usize {
        self.state.len() / self.widths.len()
    }

    pub fn compute_centres(&self) -> Vec<f64> {
        let advance_face = |face: &mut f64, width: &f64| {
            *face += width;
            Some(*face - 0.5 * width)
        };
        self.widths.iter().scan(0.0, advance_face).collect()
    }

    pub fn compute_volumes(&self) -> Vec<f64> {
        let get_area = |cell: usize| match (&self.area, &self.magnetic_field) {
            (Some(area), _) => area[cell],
            (None, Some(field)) => field[cell].recip(),
            (None, None) => 1.0,
        };
        self.widths.iter().enumerate().map(|(cell, width)| width * get_area(cell)).collect()
    }

    pub fn compute_masses(&self) -> Vec<f64> {
        self.compute_volumes().iter().zip(&self.density).map(|(volume, density)| volume * density).collect()
    }

    /// The integral of ½ `fields[0]` + `fields[1]`, which is the energy if they are the pressures.
    pub fn integrate_energy(&self, fields: &[Vec<f64>]) -> f64 {
        let volumes = self.compute_volumes();
        let integrate =
            |field: &Vec<f64>| field.iter().zip(&volumes).map(|(value, volume)| value * volume).sum::<f64>();
        fields.iter().zip([0.5, 1.0]).map(|(field, weight)| weight * integrate(field)).sum()
    }

    pub fn extract_segment(&self, cells: Range<usize>) -> Self {
        let extract = |values: &Vec<f64>| values[cells.clone()].to_vec();
        let stride = self.count_cell_values();
        Self {
            ends: self.ends,
            widths: extract(&self.widths),
            density: extract(&self.density),
            velocity: extract(&self.velocity),
            pressures: self.pressures.iter().map(extract).collect(),
            magnetic_field: self.magnetic_field.as_ref().map(extract),
            collision_rate: self.collision_rate.as_ref().map(extract),
            area: self.area.as_ref().map(extract),
            state: self.state[cells.start * stride..cells.end * stride].to_vec(),
        }
    }

    pub fn get_options(&self) -> LineOptions<'_> {
        LineOptions {
            upper_boundary: self.ends[1],
            is_magnetized: self.pressures.len() == 2,
            model: (self.count_cell_values() > 8 * self.pressures.len()).then(|| &*LEARNED_MODEL),
            ..LineOptions::new(self.widths.len(), &self.widths, self.ends[0])
        }
    }

    pub fn create_closure(&self) -> LineClosure {
        LineClosure::new(&self.get_options()).unwrap()
    }

    pub fn try_evaluate(&self, closure: &LineClosure, all_gather: Option<&AllGather>) -> Result<Rates> {
        let inputs = LineInputs {
            perpendicular_pressure: create_view(self.pressures.get(1)),
            magnetic_field: create_view(self.magnetic_field.as_ref()),
            collision_rate: create_view(self.collision_rate.as_ref()),
            area: create_view(self.area.as_ref()),
            all_gather,
            ..LineInputs::new(&self.density, &self.velocity, &self.pressures[0])
        };
        let mut divergences = vec![vec![f64::NAN; self.widths.len()]; self.pressures.len()];
        let mut heat_fluxes = vec![vec![f64::NAN; self.widths.len() + 1]; self.pressures.len()];
        let mut state_rate = vec![f64::NAN; self.state.len()];
        let mut divergence_views = divergences.iter_mut().map(Into::into);
        let mut flux_views = heat_fluxes.iter_mut().map(Into::into);
        let mut outputs = LineOutputs {
            heat_flux_divergence: divergence_views.next(),
            heat_flux: flux_views.next(),
            perpendicular_heat_flux_divergence: divergence_views.next(),
            perpendicular_heat_flux: flux_views.next(),
            state_rate: Some(&mut state_rate),
        };
        let result = closure.evaluate(&inputs, &self.state, &mut outputs);
        let mut values = divergences.iter().chain(&heat_fluxes).flatten().chain(&state_rate);
        assert!(values.all(|value| value.is_finite() == result.is_ok()), "partial outputs with {result:?}");
        Ok(Rates { status: result?, divergences, heat_fluxes, state_rate })
    }

    pub fn evaluate(&self, closure: &LineClosure) -> Rates {
        self.try_evaluate(closure, None).unwrap()
    }

    pub fn try_advance(
        &mut self,
        closure: &LineClosure,
        dt: f64,
        all_gather: Option<&AllGather>,
    ) -> Result<LineStatus> {
        let (pressure, perpendicular_pressure) = self.pressures.split_first_mut().unwrap();
        let mut inputs = LineInputs {
            perpendicular_pressure: perpendicular_pressure.first_mut().map(Into::into),
            magnetic_field: create_view(self.magnetic_field.as_ref()),
            collision_rate: create_view(self.collision_rate.as_ref()),
            area: create_view(self.area.as_ref()),
            all_gather,
            ..LineInputs::new_mut(&self.density, &self.velocity, pressure)
        };
        closure.advance(dt, &mut inputs, &mut self.state)
    }

    pub fn advance(&mut self, closure: &LineClosure, dt: f64) -> LineStatus {
        self.try_advance(closure, dt, None).unwrap()
    }

    /// The pressures, then the state.
    pub fn get_unknowns(&self) -> Vec<f64> {
        [self.pressures.concat(), self.state.clone()].concat()
    }

    pub fn set_unknowns(&mut self, unknowns: &[f64]) {
        let (pressures, state) = unknowns.split_at(unknowns.len() - self.state.len());
        self.pressures = pressures.chunks(self.widths.len()).map(<[f64]>::to_vec).collect();
        self.state = state.to_vec();
    }

    /// Sets the unknowns, and returns their rates.
    pub fn compute_rates(&mut self, closure: &LineClosure, unknowns: &[f64]) -> Vec<f64> {
        self.set_unknowns(unknowns);
        let rates = self.evaluate(closure);
        rates.divergences.concat().into_iter().map(|divergence| -divergence).chain(rates.state_rate).collect()
    }

    /// Integrates `evaluate` with ρ and u fixed, in steps of at most 1/`max_rate`.
    pub fn integrate_rates(&mut self, closure: &LineClosure, duration: f64) {
        let step_count = (duration * self.evaluate(closure).status.max_rate).ceil();
        let mut unknowns = self.get_unknowns();
        for _ in 0..step_count as usize {
            step_runge_kutta(&mut unknowns, duration / step_count, |_, stage| {
                self.compute_rates(closure, stage)
            });
        }
        self.set_unknowns(&unknowns);
    }

    /// Sets one pressure to 1 + `amplitude` cos(`wavenumber` x).
    pub fn set_ripple(&mut self, chain_index: usize, amplitude: f64, wavenumber: f64) {
        self.pressures[chain_index] =
            self.compute_centres().iter().map(|x| 1.0 + amplitude * (wavenumber * x).cos()).collect();
    }

    /// The amplitude of cos(`wavenumber` x) in one pressure, about 1.
    pub fn measure_ripple(&self, chain_index: usize, wavenumber: f64) -> f64 {
        let cells = self.compute_centres().into_iter().zip(&self.widths).zip(&self.pressures[chain_index]);
        let integral: f64 =
            cells.map(|((x, width), pressure)| (pressure - 1.0) * (wavenumber * x).cos() * width).sum();
        2.0 * integral / self.widths.iter().sum::<f64>()
    }
}

/// Values from 1 to `contrast`.
fn create_profile(rng: &mut ChaCha8Rng, cell_count: usize, contrast: f64) -> Vec<f64> {
    let phase = rng.random_range(0.0..TAU);
    let shape = rng.random_range(0..3);
    let create_value = |cell: usize| {
        let wave = 0.5 + 0.5 * (TAU * cell as f64 / cell_count as f64 + phase).sin();
        contrast.powf([wave, wave.round(), rng.random()][shape])
    };
    (0..cell_count).map(create_value).collect()
}
