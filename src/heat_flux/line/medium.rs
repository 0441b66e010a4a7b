//! The coefficients of the closure's equations, from the fluid on one line.
//!
//! With cell mass m = ρ A Δx and face conductance c² = p A/Δx, the operator D x = c Δ(x/√m) takes
//! cells to faces, and stands for s ∂x. Its singular values σ stand for |k| s.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::levels::TAIL_LEN;
use super::segment::{Communicator, GHOST_COUNT, Segment, UPPER, try_resize};
use super::simd::{Loader, compute_max, compute_min, compute_sum, map_vectors, with_simd};
use super::{Boundary, LineInputs};
use crate::Result;
use crate::heat_flux::chain::{Chain, LEVEL_COUNT, LONGITUDINAL, PERPENDICULAR};

/// The chains of T∥ and T⊥. An unmagnetized line has only the first.
pub static CHAINS: [&Chain; 2] = [&LONGITUDINAL, &PERPENDICULAR];

#[inline(always)]
pub fn count_cell_values(chain_count: usize, has_learned_tail: bool) -> usize {
    chain_count * LEVEL_COUNT + usize::from(has_learned_tail) * TAIL_LEN
}

/// The fluid in work arrays.
#[derive(Default)]
pub struct Fluid {
    pub widths: Vec<f64>,
    pub density: Vec<f64>,
    pub velocity: Vec<f64>,
    /// p∥ and p⊥.
    pub pressures: [Vec<f64>; 2],
    pub magnetic_field: Vec<f64>,
    pub collision_rate: Vec<f64>,
    pub area: Vec<f64>,
}

/// Bounds on the nonzero singular values of D.
#[derive(Clone, Copy, Default)]
pub struct Spectrum {
    pub min: f64,
    pub max: f64,
}

/// What both calls derive from the fluid. Scalars describe the whole line, over all ranks.
#[derive(Default)]
pub struct Medium {
    pub fluid: Fluid,
    pub chain_count: usize,
    pub has_learned_tail: bool,
    pub has_collisions: bool,
    pub root_mass: Vec<f64>,
    pub inverse_root_mass: Vec<f64>,
    /// p∥/ρ and p⊥/ρ.
    pub temperatures: [Vec<f64>; 2],
    /// c, which is 0 on the faces at the ends of the line.
    pub root_conductance: Vec<f64>,
    pub face_collision_rate: Vec<f64>,
    /// Δ ln|B| across each face.
    pub field_change: Vec<f64>,
    /// T⊥ (1 − T⊥/T∥) Δ ln|B|: the ΔT⊥ across each face that drives no q⊥.
    pub mirror_force: Vec<f64>,
    /// The rate at which the mirror terms act on each face, divided by c.
    pub mirror_stiffness: Vec<f64>,
    /// ρ s A in each end cell.
    pub end_mass_fluxes: [f64; 2],
    pub total_cell_count: f64,
    pub total_mass: f64,
    /// The minimum and maximum of each temperature.
    pub temperature_ranges: [[f64; 2]; 2],
    pub spectrum: Spectrum,
    /// A bound on every rate but that of advection.
    pub max_rate: f64,
}

impl Medium {
    pub fn allocate(&mut self, segment: &Segment, cell_widths: &[f64], chain_count: usize) -> Result<()> {
        self.chain_count = chain_count;
        let Fluid {
            widths,
            density,
            velocity,
            pressures: [pressure, perpendicular_pressure],
            magnetic_field,
            collision_rate,
            area,
        } = &mut self.fluid;
        let [temperature, perpendicular_temperature] = &mut self.temperatures;
        let arrays = [
            widths,
            density,
            velocity,
            pressure,
            collision_rate,
            area,
            temperature,
            &mut self.root_mass,
            &mut self.inverse_root_mass,
            &mut self.root_conductance,
            &mut self.face_collision_rate,
        ];
        let magnetized_arrays = [
            perpendicular_pressure,
            magnetic_field,
            perpendicular_temperature,
            &mut self.field_change,
            &mut self.mirror_force,
            &mut self.mirror_stiffness,
        ];
        for array in arrays.into_iter().chain(magnetized_arrays.into_iter().filter(|_| chain_count == 2)) {
            try_resize(array, segment.get_padded_len())?;
        }
        self.fluid.widths[segment.get_cells()]
            .iter_mut()
            .zip(cell_widths.iter().cycle())
            .for_each(|(width, &value)| *width = value);
        Ok(())
    }

    /// The number of values that the state holds for each cell.
    #[inline(always)]
    pub fn count_cell_values(&self) -> usize {
        count_cell_values(self.chain_count, self.has_learned_tail)
    }

    pub fn is_magnetized(&self) -> bool {
        self.chain_count == 2
    }

    /// Copies one line of `inputs`, whose shapes are valid, into [`Self::fluid`].
    pub fn read_fluid(&mut self, segment: &Segment, inputs: &LineInputs, line_index: usize) {
        let fluid = &mut self.fluid;
        let [pressure, perpendicular_pressure] = &mut fluid.pressures;
        for (view, values) in [
            (Some(inputs.mass_density), &mut fluid.density),
            (Some(inputs.velocity), &mut fluid.velocity),
            (Some(inputs.pressure), pressure),
            (inputs.perpendicular_pressure, perpendicular_pressure),
            (inputs.magnetic_field, &mut fluid.magnetic_field),
            (inputs.collision_rate, &mut fluid.collision_rate),
            (inputs.area, &mut fluid.area),
        ] {
            if let Some(view) = view {
                view.read_line(line_index, &mut values[segment.get_cells()]);
            }
        }
        if inputs.collision_rate.is_none() {
            fluid.collision_rate.fill(0.0);
        }
        match (inputs.area, inputs.magnetic_field) {
            (Some(_), _) => {}
            (None, Some(_)) => fluid
                .area
                .iter_mut()
                .zip(&fluid.magnetic_field)
                .for_each(|(area, field)| *area = field.recip()),
            (None, None) => fluid.area.fill(1.0),
        }
    }

    /// Derives everything else from [`Self::fluid`].
    pub fn update_coefficients(
        &mut self,
        communicator: &mut Communicator,
        scratch: &mut [f64],
    ) -> Result<()> {
        let segment = communicator.segment;
        let cells = segment.get_cells();
        self.fill_ghost_cells(communicator)?;
        let max_collision_rate = compute_max(&self.fluid.collision_rate);
        let mut sums = [segment.cell_count as f64, self.update_cells(&segment, scratch)];
        self.update_faces(&segment, scratch);
        let mirror_rate =
            if self.is_magnetized() { self.update_mirror_terms(&segment, scratch) } else { 0.0 };

        let mut maxima =
            [max_collision_rate, mirror_rate, self.compute_open_end_rate(&segment), 0.0, 0.0, 0.0, 0.0];
        for (range, temperature) in
            maxima[3..].as_chunks_mut::<2>().0.iter_mut().zip(&self.temperatures[..self.chain_count])
        {
            range.copy_from_slice(&[
                -compute_min(&temperature[cells.clone()]),
                compute_max(&temperature[cells.clone()]),
            ]);
        }
        communicator.reduce_values(&mut sums, &mut maxima)?;
        [self.total_cell_count, self.total_mass] = sums;
        let [max_collision_rate, mirror_rate, open_end_rate, ranges @ ..] = maxima;
        self.temperature_ranges = [[-ranges[0], ranges[1]], [-ranges[2], ranges[3]]];
        self.has_collisions = max_collision_rate > 0.0;
        self.spectrum = self.measure_spectrum(&self.root_conductance, communicator, scratch)?;
        self.max_rate = self.compute_chain_rate(max_collision_rate) + open_end_rate + mirror_rate;
        Ok(())
    }

    fn fill_ghost_cells(&mut self, communicator: &mut Communicator) -> Result<()> {
        let Fluid {
            widths,
            density,
            velocity,
            pressures: [pressure, perpendicular_pressure],
            magnetic_field,
            collision_rate,
            area,
        } = &mut self.fluid;
        let mut arrays = [
            widths,
            density,
            velocity,
            pressure,
            collision_rate,
            area,
            perpendicular_pressure,
            magnetic_field,
        ]
        .map(Vec::as_mut_slice);
        communicator.fill_ghost_cells(&mut arrays[..4 + 2 * self.chain_count])?;
        for end in communicator.segment.find_ends(Boundary::Wall) {
            for (ghost, _) in communicator.segment.get_ghost_pairs(end) {
                self.fluid.velocity[ghost] *= -1.0;
            }
        }
        Ok(())
    }

    /// Returns the segment's mass.
    fn update_cells(&mut self, segment: &Segment, masses: &mut [f64]) -> f64 {
        let Self { fluid, root_mass, inverse_root_mass, temperatures, .. } = self;
        with_simd!(|simd| {
            map_vectors!(simd, 0..segment.get_padded_len(), |at| {
                let mass = at.load(&fluid.density) * at.load(&fluid.area) * at.load(&fluid.widths);
                let root = mass.sqrt();
                masses = mass;
                root_mass = root;
                inverse_root_mass = root.recip();
            });
            for (temperature, pressure) in
                temperatures.iter_mut().zip(&fluid.pressures).take(self.chain_count)
            {
                map_vectors!(simd, 0..segment.get_padded_len(), |at| {
                    temperature = at.load(pressure) / at.load(&fluid.density);
                });
            }
        });
        self.end_mass_fluxes = std::array::from_fn(|end| {
            let cell = segment.get_end_cell(end);
            fluid.density[cell] * temperatures[0][cell].sqrt() * fluid.area[cell]
        });
        compute_sum(&masses[segment.get_cells()])
    }

    /// The two half cells beside a face conduct in series, with or without collisions.
    fn update_faces(&mut self, segment: &Segment, resistances: &mut [f64]) {
        let Self { fluid, root_conductance, face_collision_rate, .. } = self;
        with_simd!(|simd| {
            map_vectors!(simd, 0..segment.get_padded_len(), |at| {
                resistances = at.load(&fluid.widths) / (at.load(&fluid.pressures[0]) * at.load(&fluid.area));
            });
            map_vectors!(simd, segment.get_faces(), |at| {
                let lower = at.load(resistances);
                let upper = at.load_offset(resistances, 1);
                let inverse_sum = (lower + upper).recip();
                root_conductance = (inverse_sum * 2.0).sqrt();
                face_collision_rate = (lower * at.load(&fluid.collision_rate)
                    + upper * at.load_offset(&fluid.collision_rate, 1))
                    * inverse_sum;
            });
        });
        segment.find_line_ends().for_each(|end| root_conductance[segment.get_end_face(end)] = 0.0);
    }

    /// Returns the largest rate of the mirror terms. With these means on a face, the terms conserve energy
    /// and magnetic moment, and vanish exactly where (1/T⊥ − 1/T∥)|B| and T∥ are uniform.
    fn update_mirror_terms(&mut self, segment: &Segment, rates: &mut [f64]) -> f64 {
        let Self {
            fluid, temperatures: [parallel, perpendicular], inverse_root_mass, root_conductance, ..
        } = self;
        with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
            let lower_field = at.load(&fluid.magnetic_field);
            let upper_field = at.load_offset(&fluid.magnetic_field, 1);
            let change = (upper_field - lower_field) * 2.0 / (upper_field + lower_field);
            let lower = at.load(perpendicular);
            let upper = at.load_offset(perpendicular, 1);
            let inverse_parallel = (at.load(parallel).recip() + at.load_offset(parallel, 1).recip()) * 0.5;
            let anisotropy = lower.max(upper) * inverse_parallel;
            let stiffness = change.abs()
                * (anisotropy * 2.0 + 1.0)
                * at.load(inverse_root_mass).max(at.load_offset(inverse_root_mass, 1));
            self.field_change = change;
            self.mirror_force = ((lower + upper) * 0.5 - lower * (upper * inverse_parallel)) * change;
            self.mirror_stiffness = stiffness;
            rates = stiffness * at.load(root_conductance);
        }));
        compute_max(&rates[segment.get_faces()])
    }

    /// The change of m T∥ or m T⊥ in four cells, when `flows` of m T⊥ cross the faces: particles that
    /// move up the gradient of |B| turn parallel energy into perpendicular energy.
    #[inline(always)]
    pub fn compute_mirror_heating<S: Simd>(
        &self,
        at: Loader<S>,
        chain_index: usize,
        flows: &[f64],
    ) -> f64x4<S> {
        let lower = at.load_offset(flows, -1) * at.load_offset(&self.field_change, -1);
        (lower + at.load(flows) * at.load(&self.field_change)) * [-1.0, 0.5][chain_index]
    }

    /// Bounds the eigenvalues of streaming, damping and collisions. Without collisions they are the chain's
    /// poles times σ. Uneven collisions do not commute with the rest, so the bound then rises to the norm.
    fn compute_chain_rate(&self, collision_rate: f64) -> f64 {
        /// The margin for the error in |σ|.
        const MARGIN: f64 = 1.03;
        let compute_rate = |chain: &&Chain| {
            let pole_rate = MARGIN * chain.max_speed * self.spectrum.max;
            let damping = chain.compute_damping_strengths().into_iter().fold(0.0, f64::max);
            let norm = MARGIN * (chain.mode_speeds[0] + damping) * self.spectrum.max;
            collision_rate + norm.min(pole_rate + collision_rate)
        };
        CHAINS[..self.chain_count].iter().map(compute_rate).fold(0.0, f64::max)
    }

    /// The rate at which the fastest mode leaves the cell at an open end.
    fn compute_open_end_rate(&self, segment: &Segment) -> f64 {
        let speeds = CHAINS[..self.chain_count].iter().map(|chain| chain.mode_speeds[0]);
        let compute_rate =
            |end| self.end_mass_fluxes[end] / self.root_mass[segment.get_end_cell(end)].powi(2);
        speeds.fold(0.0, f64::max) * segment.find_ends(Boundary::Open).map(compute_rate).fold(0.0, f64::max)
    }

    /// Bounds the spectrum of D with `roots` for c: above by Gershgorin's theorem, and below by the
    /// inverse of the line's total mass times its total resistance.
    pub fn measure_spectrum(
        &self,
        roots: &[f64],
        communicator: &mut Communicator,
        scratch: &mut [f64],
    ) -> Result<Spectrum> {
        let segment = communicator.segment;
        let cells = segment.get_cells();
        with_simd!(|simd| map_vectors!(simd, cells.clone(), |at| {
            let lower = at.load_offset(roots, -1) * at.load(&self.inverse_root_mass);
            let upper = at.load(roots) * at.load(&self.inverse_root_mass);
            scratch = lower * lower + upper * upper;
        }));
        let mut max_square = [2.0 * compute_max(&scratch[cells.clone()])];
        with_simd!(|simd| map_vectors!(simd, cells.clone(), |at| {
            scratch = f64x4::recip(at.load(roots) * at.load(roots));
        }));
        let face_count = segment.cell_count - usize::from(segment.ends[UPPER] != Boundary::Periodic);
        let mut resistance = [compute_sum(&scratch[GHOST_COUNT..][..face_count])];
        communicator.reduce_values(&mut resistance, &mut max_square)?;
        Ok(Spectrum { min: (self.total_mass * resistance[0]).sqrt().recip(), max: max_square[0].sqrt() })
    }

    /// The temperature from which a chain's level 0 is measured.
    pub fn get_reference_temperature(&self, chain_index: usize) -> f64 {
        let [min, max] = self.temperature_ranges[chain_index];
        0.5 * (min + max)
    }
}
