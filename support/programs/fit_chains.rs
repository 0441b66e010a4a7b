//! Fits the three chains to the kinetic response, and prints the source file of their constants:
//!
//! `cargo run --release --example fit_chains > fitted.rs && mv fitted.rs src/heat_flux/chain/`
//!
//! The fit is Levenberg-Marquardt from seeded random starts, on real phase speeds ζ = ω/(k s) and, with less
//! weight, on a line below the real axis, where strongly damped roots lie.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_PI_2, SQRT_2};

use errorfunctions::ComplexErrorFunctions;
use nalgebra::{DMatrix, DVector, Matrix4, SMatrix, SVector};
use num_complex::Complex64;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const TAIL_COUNT: usize = 7;
const START_COUNT: usize = 40;
const ITERATION_COUNT: usize = 70;
/// Faster poles are penalised, since they shorten an explicit host's step.
const SPEED_LIMIT: f64 = 4.7;
const SPEED_PENALTY: f64 = 0.02;
/// The weight of the error of one long split step. Tails with the same response differ widely in it.
const LONG_STEP_WEIGHT: f64 = 0.02;
/// The weight of the error after many steps with k s dt = `SHORT_PHASE`.
const SHORT_STEP_WEIGHT: f64 = 0.7;
const SHORT_PHASE: f64 = 0.08;
/// A weak pull towards the Hermite couplings, which selects one of the equivalent realisations.
const REGULARISATION: f64 = 1e-4;

/// The couplings between tail fields, then e on (h₂, h₄, h₆), then o on (h₃, h₅, h₇), then an angle
/// for each mode's step coefficient, and one for the decay coefficient.
type Parameters = SVector<f64, 17>;

struct Tail {
    host_level_count: usize,
    couplings: [f64; TAIL_COUNT],
    /// e and o.
    damping: [[f64; 4]; 2],
    step_coefficients: [f64; 4],
    decay_coefficient: f64,
}

impl Tail {
    fn new(host_level_count: usize, x: &Parameters) -> Self {
        Self {
            host_level_count,
            couplings: std::array::from_fn(
                |j| if j == 0 { (host_level_count as f64).sqrt() } else { x[j - 1] },
            ),
            damping: [[0.0, x[6], x[7], x[8]], [0.0, x[9], x[10], x[11]]],
            // From −2 to 1/3, where the step's poles are complex.
            step_coefficients: std::array::from_fn(|mode| (1.0 - 7.0 * x[12 + mode].sin().powi(2)) / 3.0),
            // From 1/3 to 0.48. At 1/2 the step would reflect the shortest waves without damping them.
            decay_coefficient: 1.0 / 3.0 + (0.48 - 1.0 / 3.0) * x[16].sin().powi(2),
        }
    }

    /// The entry of A − iB between two levels, counted from the host's last one.
    fn get_entry(&self, row: usize, column: usize) -> Complex64 {
        let damping = &self.damping[row % 2];
        match row.abs_diff(column) {
            1 => self.couplings[row.min(column)].into(),
            distance if distance % 2 == 0 => Complex64::new(0.0, -damping[row / 2] * damping[column / 2]),
            _ => 0.0.into(),
        }
    }

    /// The odd-by-even block of A.
    fn build_coupling_block(&self) -> Matrix4<f64> {
        Matrix4::from_fn(|odd, even| self.get_entry(2 * odd + 1, 2 * even).re)
    }

    /// The chain's approximation of [`compute_exact_response`].
    fn compute_response(&self, zeta: Complex64) -> Complex64 {
        // Eliminating from the last level up leaves the Schur complement of h₁.
        let mut matrix = SMatrix::<Complex64, TAIL_COUNT, TAIL_COUNT>::from_fn(|row, column| {
            self.get_entry(row + 1, column + 1) - if row == column { zeta } else { Complex64::ZERO }
        });
        for pivot in (1..TAIL_COUNT).rev() {
            let inverse = matrix[(pivot, pivot)].inv();
            for row in 0..pivot {
                let factor = matrix[(row, pivot)] * inverse;
                for column in 0..pivot {
                    let change = factor * matrix[(pivot, column)];
                    matrix[(row, column)] -= change;
                }
            }
        }
        let levels = (1..=self.host_level_count).rev();
        levels.fold(matrix[(0, 0)].inv(), |response, level| (-zeta - level as f64 * response).inv())
    }

    /// The weighted errors in h₀ of the line closure's substeps of (streaming, damping, streaming).
    /// Here the even levels come first, and each parity is in the basis of its modes.
    fn compute_splitting_errors(&self) -> Vec<f64> {
        type Matrix = SMatrix<f64, 8, 8>;
        type Vector = SVector<f64, 8>;
        let decomposition = self.build_coupling_block().svd(true, true);
        let speeds = decomposition.singular_values;
        let bases = [
            decomposition.v_t.expect("V was requested"),
            decomposition.u.expect("U was requested").transpose(),
        ];
        let project = move |parity: usize, levels: [f64; 4]| {
            let amplitudes = bases[parity] * SVector::from(levels);
            Vector::from_fn(|row, _| if row / 4 == parity { amplitudes[row % 4] } else { 0.0 })
        };
        let temperature = project(0, [1.0, 0.0, 0.0, 0.0]);
        let vectors = [0, 1].map(|parity| project(parity, self.damping[parity]));
        // A complex number for each mode stands for a rotation of its even and odd amplitudes.
        let build_rotation = |get_factor: &dyn Fn(usize) -> Complex64| {
            let factors = [0, 1, 2, 3].map(get_factor);
            Matrix::from_fn(|row, column| match (row % 4 == column % 4, row.cmp(&column)) {
                (false, _) => 0.0,
                (true, Ordering::Equal) => factors[row % 4].re,
                (true, Ordering::Less) => factors[row % 4].im,
                (true, Ordering::Greater) => -factors[row % 4].im,
            })
        };
        let generator = build_rotation(&|mode| Complex64::new(0.0, speeds[mode]))
            - vectors.iter().map(|vector| vector * vector.transpose()).sum::<Matrix>();
        let build_substep = |phase: f64| {
            let half_step = build_rotation(&|mode| {
                approximate_exponential(
                    self.step_coefficients[mode],
                    Complex64::new(0.0, 0.5 * phase * speeds[mode]),
                )
            });
            let losses = vectors.iter().map(|vector| {
                let decay =
                    approximate_exponential(self.decay_coefficient, (-phase * vector.norm_squared()).into());
                vector * vector.transpose() * ((1.0 - decay.re) / vector.norm_squared())
            });
            [half_step * (Matrix::identity() - losses.sum::<Matrix>()) * half_step, (generator * phase).exp()]
        };
        let get_response = |matrix: Matrix| temperature.dot(&(matrix * temperature));
        let mut errors = Vec::new();
        for phase in (0..28).map(|index| 0.25 * 1.15_f64.powi(index)) {
            let [split, exact] = build_substep(phase);
            let weight = LONG_STEP_WEIGHT * (0.75 / phase).powf(1.5).max(1.0);
            errors.push(weight * get_response(split.pow(4) - exact.pow(4)));
            // Strong collisions clear the tail after each substep.
            errors.push(weight * (get_response(split).powi(4) - get_response(exact).powi(4)));
        }
        let [split, exact] = build_substep(SHORT_PHASE).map(|matrix| matrix.pow(8));
        errors.extend(
            (1..=10).map(|power| SHORT_STEP_WEIGHT * get_response(split.pow(power) - exact.pow(power))),
        );
        errors
    }

    /// The largest |eigenvalue| of A − iB, with and without the host's lower levels.
    fn compute_max_speed(&self) -> f64 {
        let compute_radius = |lower_count: usize| {
            let size = lower_count + TAIL_COUNT + 1;
            let generator = DMatrix::from_fn(size, size, |row, column| {
                let first = row.min(column);
                let entry = match first.checked_sub(lower_count) {
                    Some(_) => self.get_entry(row - lower_count, column - lower_count),
                    None if row.abs_diff(column) == 1 => (first as f64 + 1.0).sqrt().into(),
                    None => 0.0.into(),
                };
                entry.im + if row % 2 == 0 { entry.re } else { -entry.re }
            });
            let schur = generator.try_schur(f64::EPSILON, 1000);
            schur.map_or(f64::INFINITY, |schur| schur.complex_eigenvalues().map(|pole| pole.norm()).max())
        };
        compute_radius(0).max(compute_radius(self.host_level_count - 1))
    }
}

/// A second-order approximation of exp y, with a free coefficient `a`.
fn approximate_exponential(a: f64, y: Complex64) -> Complex64 {
    (1.0 + a * y) / (1.0 - (1.0 - a) * y + (0.5 - a) * y * y)
}

/// The integral of f(v)/(v − ζ) over a unit Maxwellian.
fn compute_exact_response(zeta: Complex64) -> Complex64 {
    Complex64::i() * FRAC_PI_2.sqrt() * (zeta / SQRT_2).w()
}

struct Sample {
    zeta: Complex64,
    exact: Complex64,
    tolerance: f64,
}

/// The tolerance follows the imaginary part, which sets damping rates, down to a floor.
fn create_samples(host_level_count: usize) -> Vec<Sample> {
    let resonant = (0..70).map(|index| 0.05 + 0.1 * f64::from(index));
    let fast = (0..8).map(|index| 7.5 * 1.22_f64.powi(index));
    let create_sample = |speed: f64| {
        let zeta = Complex64::from(speed);
        let exact = compute_exact_response(zeta);
        let floor = match host_level_count {
            3 => (0.03 * (1.0 + zeta * exact).norm() / speed).min(1.0),
            _ => 0.1 * exact.norm(),
        };
        Sample { zeta, exact, tolerance: exact.im + floor }
    };
    let damped = (0..12).map(|index| {
        let zeta = Complex64::new(0.125 + 0.25 * f64::from(index), -0.6);
        let exact = compute_exact_response(zeta);
        Sample { zeta, exact, tolerance: 3.0 * exact.norm() }
    });
    resonant.chain(fast).map(create_sample).chain(damped).collect()
}

/// Returns the parameters that minimise |residual|², and that minimum.
fn minimise_residual(
    mut x: Parameters,
    compute_residual: impl Fn(&Parameters) -> DVector<f64>,
) -> (Parameters, f64) {
    const DIFFERENCE_STEP: f64 = 1e-7;
    let mut residual = compute_residual(&x);
    let mut step_penalty = 1e-2;
    for _ in 0..ITERATION_COUNT {
        let columns: Vec<_> = (0..x.len())
            .map(|j| {
                (compute_residual(&(x + Parameters::ith(j, DIFFERENCE_STEP))) - &residual) / DIFFERENCE_STEP
            })
            .collect();
        let jacobian = DMatrix::from_columns(&columns);
        let gradient = jacobian.tr_mul(&residual);
        loop {
            let hessian = jacobian.tr_mul(&jacobian) + DMatrix::identity(x.len(), x.len()) * step_penalty;
            if let Some(factor) = hessian.cholesky() {
                let trial = x - Parameters::from_column_slice(factor.solve(&gradient).as_slice());
                let trial_residual = compute_residual(&trial);
                if trial_residual.norm_squared() < residual.norm_squared() {
                    x = trial;
                    residual = trial_residual;
                    step_penalty /= 5.0;
                    break;
                }
            }
            step_penalty *= 3.0;
            if step_penalty > 1e6 {
                return (x, residual.norm_squared());
            }
        }
    }
    (x, residual.norm_squared())
}

fn fit_tail(host_level_count: usize) -> Tail {
    let samples = create_samples(host_level_count);
    let hermite = (1..TAIL_COUNT).map(|j| ((host_level_count + j) as f64).sqrt());
    let absorber = [2, 4, 6, 3, 5, 7].map(|level| 1.5 * (f64::from(level) / TAIL_COUNT as f64).powi(3));
    let prior = Parameters::from_iterator(hermite.chain(absorber).chain([0.0; 5]));
    let compute_residual = |x: &Parameters| {
        let tail = Tail::new(host_level_count, x);
        let errors = samples
            .iter()
            .map(|sample| (tail.compute_response(sample.zeta) - sample.exact) / sample.tolerance);
        let mut residual: Vec<f64> = errors.flat_map(|error| [error.re, error.im]).collect();
        residual.extend(((x - prior) * REGULARISATION).iter());
        residual.push(SPEED_PENALTY * (tail.compute_max_speed() - SPEED_LIMIT).max(0.0));
        residual.extend(tail.compute_splitting_errors());
        DVector::from_vec(residual)
    };
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let (best, cost) = (0..START_COUNT)
        .map(|_| minimise_residual(prior.map(|value| value + rng.random_range(-0.8..0.8)), compute_residual))
        .min_by(|first, second| first.1.total_cmp(&second.1))
        .expect("START_COUNT is positive");
    let tail = Tail::new(host_level_count, &best.map(|value| (value * 1e6).round() / 1e6));
    let real_samples = samples.iter().filter(|sample| sample.zeta.im == 0.0);
    let errors = real_samples.map(|sample| (tail.compute_response(sample.zeta) / sample.exact - 1.0).norm());
    eprintln!(
        "L = {host_level_count}: cost {cost:.2e}, max relative error {:.1e}",
        errors.fold(0.0, f64::max)
    );
    tail
}

fn print_chain(name: &str, description: &str, tail: &Tail) {
    let decomposition = tail.build_coupling_block().svd(true, true);
    let print_modes = |field: &str, columns: Matrix4<f64>| {
        println!("    {field}: [");
        columns.column_iter().for_each(|mode| println!("        {:?},", mode.as_slice()));
        println!("    ],");
    };
    println!("\n/// {description}\npub static {name}: Chain = Chain {{");
    println!("    host_level_count: {},", tail.host_level_count);
    println!("    couplings: {:?},", tail.couplings);
    println!("    even_damping: {:?},", tail.damping[0]);
    println!("    odd_damping: {:?},", tail.damping[1]);
    println!("    max_speed: {:?},", (tail.compute_max_speed() * 1e3).ceil() / 1e3);
    println!("    mode_speeds: {:?},", decomposition.singular_values.as_slice());
    println!("    step_coefficients: {:?},", tail.step_coefficients);
    println!("    decay_coefficient: {:?},", tail.decay_coefficient);
    print_modes("even_modes", decomposition.v_t.expect("V was requested").transpose());
    print_modes("odd_modes", decomposition.u.expect("U was requested"));
    println!("}};");
}

fn main() {
    println!("//! Generated by `support/programs/fit_chains.rs`. Do not edit.");
    println!("#![allow(clippy::approx_constant)]\n\nuse super::Chain;");
    print_chain("LONGITUDINAL", "L = 3: the tail of (n, u, T) along the gradient.", &fit_tail(3));
    print_chain("SHEAR", "L = 2: the tail of (u⊥, P∥⊥).", &fit_tail(2));
    print_chain("PERPENDICULAR", "L = 1: the tail of T⊥.", &fit_tail(1));
}
