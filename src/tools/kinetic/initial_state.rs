//! The initial state, in Debye units: x in λ_D, v in v_th and t in 1/ω_p, all at n = 1.

use std::f64::consts::TAU;

use num_complex::Complex64;
use realfft::RealFftPlanner;

use super::Grid;
use super::forcing::DriveTerm;
use super::profile::ProfileSeries;
use super::scales::{Medium, Scales};
use crate::Result;
use crate::error::require;
use crate::plasma::{Problem, Species, Wave};

/// One mode of the density ripple.
#[derive(Clone, Debug)]
pub(super) struct Ripple {
    pub harmonic: usize,
    pub k: f64,
    pub amplitude: f64,
    pub phase: f64,
    /// ω/n₀, which gives a travelling wave's drift.
    frequency_per_density: f64,
}

/// A validated [`Problem`], reduced to its shortest period.
#[derive(Clone, Debug)]
pub(super) struct InitialState {
    pub ripples: Vec<Ripple>,
    pub drives: Vec<DriveTerm>,
    pub profile: ProfileSeries,
    pub has_profile: bool,
    pub medium: Medium,
    pub scales: Scales,
    pub fundamental: f64,
    pub wave: Wave,
    pub beam_speed: f64,
    pub t_end: f64,
    /// The equilibrium's temperature, in the user's units.
    pub temperature: f64,
    /// The user's box, in the user's units.
    pub length: f64,
}

/// The initial departure from the equilibrium at one position.
#[derive(Clone, Copy)]
struct LocalState {
    background_density: f64,
    density_perturbation: f64,
    velocity: f64,
    temperature_perturbation: f64,
}

impl InitialState {
    pub fn new(problem: &Problem) -> Result<Self> {
        let periodicity = problem.find_periodicity()?;
        let (profile, temperature) = match &problem.profile {
            Some(profile) => ProfileSeries::from_profile(profile, problem.temperature),
            None => (ProfileSeries::create_uniform(), problem.temperature),
        };
        require!(
            problem.beam_speed == 0.0 || profile.background_density.is_constant(),
            Input,
            "beams at ±{} have no equilibrium on a `background_density` that varies",
            problem.beam_speed
        );
        let thermal_speed = temperature.sqrt();
        let fundamental = periodicity.fundamental * thermal_speed;
        let medium = Medium {
            density: profile.background_density.get_mean(),
            temperature_ratio: match problem.species {
                Species::Electron => None,
                Species::Ion { temperature_ratio } => {
                    Some(temperature_ratio * problem.temperature / temperature)
                }
            },
        };
        let ripples = problem.modes.iter().zip(periodicity.harmonics).map(|(mode, harmonic)| {
            let k = harmonic as f64 * fundamental;
            Ripple {
                harmonic,
                k: k.copysign(mode.wavenumber),
                amplitude: mode.amplitude,
                phase: mode.phase,
                frequency_per_density: medium.compute_root(k).0 / medium.density,
            }
        });
        let drives =
            problem.drives.iter().zip(periodicity.drive_harmonics).map(|(drive, harmonic)| DriveTerm {
                harmonic: (harmonic as f64).copysign(drive.wavenumber),
                amplitude: medium.get_field_sign() * drive.amplitude / thermal_speed,
                frequency: drive.frequency,
                phase: drive.phase,
                inverse_duration: drive.duration.map_or(0.0, f64::recip),
            });
        let mut state = Self {
            ripples: ripples.collect(),
            drives: drives.collect(),
            profile,
            has_profile: problem.profile.is_some(),
            medium,
            scales: Scales::default(),
            fundamental,
            wave: problem.wave,
            beam_speed: problem.beam_speed.abs() / thermal_speed,
            t_end: problem.t_end,
            temperature,
            length: periodicity.length,
        };
        state.check_positivity()?;
        state.scales = Scales::new(&state);
        Ok(state)
    }

    fn check_positivity(&self) -> Result<()> {
        if !self.has_profile && self.ripples.iter().map(|ripple| ripple.amplitude).sum::<f64>() <= 1.0 {
            return Ok(());
        }
        let max_harmonic = self.ripples.iter().map(|ripple| ripple.harmonic).max().unwrap_or(0);
        let states =
            self.sample_local_states((32 * max_harmonic).max(self.profile.count_oversampled_cells()));
        let find_min =
            |get_value: fn(&LocalState) -> f64| states.iter().map(get_value).fold(f64::MAX, f64::min);
        for (name, min) in [
            ("background_density", find_min(|state| state.background_density)),
            ("temperature", self.temperature * find_min(|state| 1.0 + state.temperature_perturbation)),
        ] {
            require!(
                min > 0.0,
                Input,
                "the profile's `{name}` interpolates to {min:.3} between its samples: smooth it, or add samples"
            );
        }
        let min_density = find_min(|state| state.background_density + state.density_perturbation);
        let cause = if self.has_profile { "the interpolated profile and the modes" } else { "the modes" };
        require!(min_density >= 0.0, Input, "{cause} make the density negative ({min_density:.3})");
        Ok(())
    }

    /// Whether density ripples are the only perturbation.
    pub fn has_only_ripples(&self) -> bool {
        self.drives.is_empty() && !self.has_profile
    }

    /// As [`Problem::is_electron_ripple`].
    pub fn is_electron_ripple(&self) -> bool {
        self.has_only_ripples() && self.medium.temperature_ratio.is_none()
    }

    /// Whether every wave is a standing one.
    pub fn is_standing(&self) -> bool {
        self.wave == Wave::Standing && self.has_only_ripples()
    }

    /// Whether f(x, v) = f(−x, −v), which then holds for all time and halves the work.
    pub fn is_symmetric(&self) -> bool {
        self.is_standing() && self.ripples.iter().all(|ripple| ripple.phase == 0.0)
    }

    /// The equilibrium's p/n.
    pub fn get_velocity_variance(&self) -> f64 {
        1.0 + self.beam_speed.powi(2)
    }

    /// n₀ at the centres of `cell_count` cells.
    pub fn sample_background_density(&self, cell_count: usize) -> Vec<f64> {
        self.profile.background_density.sample_cells(&mut RealFftPlanner::new(), cell_count)
    }

    /// The state at the centres of `cell_count` cells.
    fn sample_local_states(&self, cell_count: usize) -> Vec<LocalState> {
        let planner = &mut RealFftPlanner::new();
        let profile = &self.profile;
        let [background, density, velocity, temperature] = [
            &profile.background_density,
            &profile.density_perturbation,
            &profile.velocity,
            &profile.temperature_perturbation,
        ]
        .map(|series| series.sample_cells(planner, cell_count));
        let create_state = |index: usize| {
            let x = (index as f64 + 0.5) / cell_count as f64 * TAU / self.fundamental;
            let mut state = LocalState {
                background_density: background[index],
                density_perturbation: density[index],
                velocity: velocity[index],
                temperature_perturbation: temperature[index],
            };
            for ripple in &self.ripples {
                let dn = ripple.amplitude * (ripple.k * x + ripple.phase).cos();
                state.density_perturbation += dn;
                state.velocity += self.wave.get_drift_factor() * dn * ripple.frequency_per_density / ripple.k;
            }
            state
        };
        (0..cell_count).map(create_state).collect()
    }

    /// The equilibrium f0(v) at unit density.
    pub fn evaluate_equilibrium(&self, v: f64) -> f64 {
        0.5 * (evaluate_maxwellian(v - self.beam_speed) + evaluate_maxwellian(v + self.beam_speed))
    }

    /// The discrete Fourier transform of f0 on the grid, for η ≥ 0.
    pub fn compute_equilibrium_spectrum(&self, grid: &Grid) -> Vec<Complex64> {
        (0..grid.nv / 2)
            .map(|m| {
                let eta = m as f64 * grid.eta_step();
                let magnitude = (-0.5 * eta * eta).exp() * (self.beam_speed * eta).cos() / grid.dv();
                Complex64::from_polar(magnitude, eta * grid.get_velocity(0))
            })
            .collect()
    }

    /// δf = f − n₀ f0 from the velocity index `first_velocity` on, in rows of x, each value through `convert`.
    /// The solver stores δf so that rounding scales with the perturbation.
    pub fn compute_perturbation<T>(
        &self,
        grid: &Grid,
        first_velocity: usize,
        convert: impl Fn(f64) -> T,
    ) -> Vec<T> {
        let velocities: Vec<f64> = (first_velocity..grid.nv).map(|j| grid.get_velocity(j)).collect();
        let f0: Vec<f64> = velocities.iter().map(|&v| self.evaluate_equilibrium(v)).collect();
        let mut df = Vec::with_capacity(grid.nx * f0.len());
        for state in self.sample_local_states(grid.nx) {
            let dn = state.density_perturbation;
            if self.is_standing() {
                df.extend(f0.iter().map(|f0| convert(dn * f0)));
                continue;
            }
            df.extend(velocities.iter().zip(&f0).map(|(v, f0)| {
                let change = state.compute_shape_change(v - self.beam_speed)
                    + state.compute_shape_change(v + self.beam_speed);
                convert(dn * f0 + (state.background_density + dn) * (0.5 * change))
            }));
        }
        df
    }
}

impl LocalState {
    /// The Maxwellian of this velocity and temperature minus the standard one, at `v`, without cancellation.
    fn compute_shape_change(&self, v: f64) -> f64 {
        let Self { velocity: u, temperature_perturbation: heating, .. } = *self;
        let log_ratio = (u * (v - 0.5 * u) + 0.5 * heating * v * v) / (1.0 + heating) - 0.5 * heating.ln_1p();
        if log_ratio < 1.0 {
            return evaluate_maxwellian(v) * log_ratio.exp_m1();
        }
        let thermal_speed = (1.0 + heating).sqrt();
        evaluate_maxwellian((v - u) / thermal_speed) / thermal_speed - evaluate_maxwellian(v)
    }
}

fn evaluate_maxwellian(v: f64) -> f64 {
    (-0.5 * v * v).exp() / TAU.sqrt()
}
