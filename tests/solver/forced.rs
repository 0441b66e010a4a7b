//! Drives, kinetic ions, profiles and moments, against linear theory and exact identities.

use std::f64::consts::{PI, SQRT_2, TAU};

use errorfunctions::ComplexErrorFunctions;
use landau::kinetic::{
    Device, Grid, MomentError, Moments, Precision, Snapshot, Solution, solve, solve_moments,
};
use landau::plasma::{
    Drive, Mode, Problem, Profile, Species, Wave, list_output_times, max_or_nan, relative_error,
};
use num_complex::Complex64;

fn create_driven_problem(drive: Drive, t_end: f64) -> Problem {
    Problem { drives: vec![drive], ..Problem::new([], t_end) }
}

fn create_profile_problem(profile: Profile, t_end: f64) -> Problem {
    Problem { profile: Some(profile), ..Problem::new([], t_end) }
}

fn with_ions(problem: Problem, temperature_ratio: f64) -> Problem {
    Problem { species: Species::Ion { temperature_ratio }, ..problem }
}

fn get_background(x: f64) -> f64 {
    1.0 + 0.7 * (0.1 * x).cos()
}

/// A packet of k = 0.4 on a ±70% background.
fn create_packet(amplitude: f64, t_end: f64) -> Problem {
    let get_state = |x: f64| {
        let packet = amplitude * (2.0 * ((0.1 * x - 2.0).cos() - 1.0)).exp() * (0.4 * x).cos();
        [get_background(x) * (1.0 + packet), 2.0 * packet, 1.0 + packet]
    };
    create_profile_problem(Profile::from_fn(TAU / 0.1, 64, get_state).with_background(get_background), t_end)
}

fn create_snapshot(positions: Vec<f64>, moments: Moments) -> Snapshot {
    let [density, velocity, pressure] =
        [moments.density, moments.velocity, moments.pressure].map(|m| m.to_vec());
    Snapshot { positions, density, velocity, pressure }
}

/// The field mode of a weak drive at T = 1 and steps of `h`, from the Volterra equation of linear theory:
/// n(t) = −ik ∫ s exp(−k²s²/2) a(t − s) ds, where a is the acceleration by the drive and by the field.
fn solve_volterra_equation(drive: Drive, species: Species, h: f64, count: usize) -> Vec<Complex64> {
    let k = drive.wavenumber;
    let (charge, screening) = match species {
        Species::Electron => (-1.0, 0.0),
        Species::Ion { temperature_ratio } => (1.0, 1.0 / temperature_ratio),
    };
    let times = || (0..count).map(|index| index as f64 * h);
    let kernel: Vec<f64> = times().map(|s| h * s * (-0.5 * (k * s).powi(2)).exp()).collect();
    let mut acceleration: Vec<Complex64> = Vec::new();
    let mut field = Vec::new();
    for (index, t) in times().enumerate() {
        let integral: Complex64 =
            acceleration.iter().rev().zip(&kernel[1..]).map(|(a, weight)| a * weight).sum();
        let density = Complex64::new(0.0, -k) * integral;
        field.push(Complex64::new(0.0, -charge * k / (k * k + screening)) * density);
        let envelope = drive.duration.map_or(1.0, |duration| (PI * (t / duration).min(1.0)).sin().powi(2));
        let external = Complex64::from_polar(drive.amplitude * envelope, drive.phase - drive.frequency * t);
        // The trapezoidal rule halves the weight of t = 0.
        acceleration.push(charge * (field[index] + external) * if index == 0 { 0.5 } else { 1.0 });
    }
    field
}

#[test]
fn weak_drives_follow_the_volterra_equation() {
    let times = list_output_times(20.0, 0.004).unwrap();
    let pulse = Drive { duration: Some(12.3), phase: 0.8, ..Drive::new(0.35, 1e-8, 1.22) };
    for (drive, species) in [
        (Drive::new(0.3, 1e-8, 1.16), Species::Electron),
        (Drive::new(0.5, -1e-8, -0.4), Species::Electron),
        (pulse, Species::Electron),
        (Drive { frequency: 0.7, ..pulse }, Species::Ion { temperature_ratio: 5.0 }),
    ] {
        let solution = solve(&Problem { species, ..create_driven_problem(drive, 20.0) }, 1e-6).unwrap();
        let expected = solve_volterra_equation(drive, species, 0.004, times.len());
        let differences =
            solution.field_mode(1, &times).into_iter().zip(&expected).map(|(a, b)| (a - b).norm());
        let error = max_or_nan(differences) / max_or_nan(expected.iter().map(|mode| mode.norm()));
        assert!(error < 2e-5, "{drive:?}, {species:?}: {error:e}");
    }
}

/// ω/(√2 k) of the least damped ion-sound wave, by Prony's method on the field from `start_phase` = kt on.
fn measure_ion_root(k: f64, temperature_ratio: f64, start_phase: f64) -> Complex64 {
    let interval = 0.4 / k;
    let times = [0.0, 1.0, 2.0, 3.0].map(|index| start_phase / k + index * interval);
    let problem = with_ions(Problem::new([Mode::new(k, 1e-12)], times[3]), temperature_ratio);
    let e: Vec<f64> = solve(&problem, 1e-9).unwrap().field_mode(1, &times).iter().map(|e| e.im).collect();
    let decay = (e[1] * e[3] - e[2] * e[2]) / (e[0] * e[2] - e[1] * e[1]);
    let cosine = (e[1] * e[2] - e[0] * e[3]) / (e[1] * e[1] - e[0] * e[2]) / (2.0 * decay.sqrt());
    Complex64::new(cosine.acos(), 0.5 * decay.ln()) / (interval * SQRT_2 * k)
}

#[test]
fn long_ion_sound_waves_decay_at_the_reference_roots() {
    for (temperature_ratio, expected) in [
        (1.0, Complex64::new(1.446_673, -0.601_982)),
        (2.0, Complex64::new(1.682_893, -0.402_081)),
        (3.0, Complex64::new(1.857_199, -0.290_659)),
        (5.0, Complex64::new(2.129_171, -0.164_216)),
        (10.0, Complex64::new(2.636_684, -0.041_251)),
        (20.0, Complex64::new(3.421_405, -0.001_418)),
    ] {
        let actual = measure_ion_root(1e-5, temperature_ratio, 11.0);
        assert!((actual - expected).norm() < 1e-5, "T_e/T_i = {temperature_ratio}: {actual}");
    }
}

#[test]
fn short_ion_sound_waves_satisfy_the_dispersion_relation() {
    for (k, temperature_ratio) in [(0.3, 10.0), (0.5, 20.0)] {
        let zeta = measure_ion_root(k, temperature_ratio, 11.0);
        let susceptibility = 1.0 + zeta * Complex64::i() * PI.sqrt() * zeta.w();
        let residual = k * k + 1.0 / temperature_ratio + susceptibility;
        assert!(residual.norm() < 1e-6, "k = {k}: {residual}");
    }
}

#[test]
fn ion_sound_steps_follow_the_wave_frequency() {
    let solution = solve(&with_ions(Problem::new([Mode::new(1e-3, 1e-4)], 1e4), 10.0), 1e-4).unwrap();
    assert!(solution.time_step() > 10.0, "{:?}", solution.grid);
}

/// The means over x of the energy density, and of its part in the field, at T = 1.
fn compute_energy(problem: &Problem, solution: &Solution, step: usize) -> (f64, f64) {
    let moments = solution.moments(step);
    let positions = solution.list_positions();
    let mean = |get_value: &dyn Fn(usize) -> f64| {
        (0..positions.len()).map(get_value).sum::<f64>() / positions.len() as f64
    };
    let background = |x: usize| if problem.profile.is_some() { get_background(positions[x]) } else { 1.0 };
    let field_energy = mean(&|x| 0.5 * moments.field[x].powi(2));
    let particle_energy = mean(&|x| {
        0.5 * moments.pressure[x]
            + moments.density[x] * (0.5 * moments.velocity[x].powi(2) - background(x).ln())
    });
    let Species::Ion { temperature_ratio } = problem.species else {
        return (particle_energy + field_energy, field_energy);
    };
    // Gauss's law gives n_e = n − ∂x E, and isothermal electrons add the free energy T_e n_e ln(n_e/n₀).
    let differentiate_field = |x: usize| {
        let nearby = [positions[x] - 1e-4, positions[x] + 1e-4];
        let field = solution.sample_moments(step as f64 * solution.time_step(), &nearby).field;
        (field[1] - field[0]) / 2e-4
    };
    let electron_energy = mean(&|x| {
        let density = moments.density[x] - differentiate_field(x);
        temperature_ratio * density * (density / background(x)).ln()
    });
    (particle_energy + field_energy + electron_energy, field_energy)
}

#[test]
fn ions_and_profiles_conserve_energy() {
    let ion_wave = with_ions(Problem::new([Mode::new(0.4, 0.3)], 8.0), 4.0);
    for problem in [ion_wave, create_packet(0.05, 6.0), with_ions(create_packet(0.05, 6.0), 3.0)] {
        let solution = solve(&problem, 1e-5).unwrap();
        let (initial_energy, field_energy) = compute_energy(&problem, &solution, 0);
        for step in [solution.grid.steps / 3, solution.grid.steps] {
            let drift = (compute_energy(&problem, &solution, step).0 - initial_energy) / field_energy;
            assert!(drift.abs() < 1e-4, "{:?} at step {step}: {drift:e}", problem.species);
        }
    }
}

#[test]
fn equilibria_stay_at_rest() {
    let uniform_flow = Profile::from_fn(20.0, 6, |_| [2.0, 0.7, 3.0]);
    let drive = Drive::new(0.4, 0.1, 1.0);
    let cancelling_drives =
        Problem { drives: vec![drive, Drive { phase: PI, ..drive }], ..Problem::new([], 5.0) };
    for problem in [
        create_packet(0.0, 10.0),
        with_ions(create_packet(0.0, 10.0), 3.0),
        create_profile_problem(uniform_flow, 10.0),
        create_driven_problem(Drive::new(0.4, 0.0, 1.0), 10.0),
        cancelling_drives,
    ] {
        let solution = solve_moments(&problem, 1e-3).unwrap();
        let [first, last] = [0.0, problem.t_end].map(|time| solution.interpolate_moments(time));
        let first_velocity = first.velocity[0];
        assert!(solution.field_energy(&[problem.t_end])[0] < 1e-26, "{problem:?}");
        let changes =
            [last.density - first.density, last.velocity - first.velocity, last.pressure - first.pressure];
        // A flow is part of δf, so the ends of the v axis truncate it.
        let max_change = if first_velocity == 0.0 { 1e-12 } else { 1e-6 };
        assert!(max_or_nan(changes.iter().flatten().map(|change| change.abs())) < max_change, "{changes:?}");
    }
}

#[test]
fn a_uniform_flow_only_translates_a_driven_run() {
    let create_problem = |flow: f64| {
        let get_state = |x: f64| {
            [1.0 + 0.05 * (0.4 * x).cos(), flow + 0.1 * (0.8 * x).sin(), 1.5 + 0.1 * (0.4 * x).sin()]
        };
        let drives = vec![Drive::new(0.4, 0.01, 1.1 + 0.4 * flow)];
        Problem { drives, ..create_profile_problem(Profile::from_fn(TAU / 0.4, 9, get_state), 8.0) }
    };
    let [resting, moving] = [0.0, 1.3].map(|flow| solve_moments(&create_problem(flow), 1e-6).unwrap());
    let positions = [-3.0, 0.4, 7.7, 40.0];
    let expected = resting.sample_moments(6.1, &positions);
    let actual = moving.sample_moments(6.1, &positions.map(|x| x + 1.3 * 6.1));
    let differences = [
        actual.density - expected.density,
        actual.velocity - 1.3 - expected.velocity,
        actual.pressure - expected.pressure,
        actual.heat_flux - expected.heat_flux,
        actual.field - expected.field,
    ];
    assert!(max_or_nan(differences.iter().flatten().map(|value| value.abs())) < 3e-7, "{differences:?}");
}

#[test]
fn a_profile_in_other_units_matches_the_same_mode() {
    // Four times the density halves λ_D and 1/ω_p, and doubles E.
    let mode = Mode { wavenumber: 0.4, amplitude: 0.1, phase: 0.5 };
    let expected = solve(&Problem { temperature: 2.0, ..Problem::new([mode], 10.0) }, 1e-7).unwrap();
    let mut profile =
        Profile::from_fn(TAU / 0.8, 12, |x| [4.0 + 0.4 * (0.8 * (x - 3.0) + 0.5).cos(), 0.0, 2.0]);
    profile.origin -= 3.0;
    let actual = solve(&create_profile_problem(profile, 5.0), 1e-7).unwrap();
    let [expected, actual] = [expected.field_mode(1, &[7.0])[0], actual.field_mode(1, &[3.5])[0]];
    assert!((actual / expected - 2.0).norm() < 1e-6, "{actual}, {expected}");
}

#[test]
fn a_weak_packet_keeps_its_digits_on_a_strong_background() {
    let times = list_output_times(10.0, 0.5).unwrap();
    let [stronger, weaker] = [1e-6, 1e-9].map(|amplitude| {
        let energy = solve(&create_packet(amplitude, 10.0), 1e-4).unwrap().field_energy(&times);
        energy.iter().map(|energy| energy / (amplitude * amplitude)).collect::<Vec<_>>()
    });
    assert!(relative_error(&weaker, &stronger) < 1e-4);
}

#[test]
fn the_true_errors_of_w_and_the_moments_are_within_the_tolerance() {
    let pulse = Drive { duration: Some(14.7), ..Drive::new(0.35, 0.02, 1.2) };
    let temperature_ripple = Profile::from_fn(TAU / 0.3, 8, |x| [1.0, 0.0, 1.0 + 0.1 * (0.3 * x).cos()]);
    let ion_wave = Problem { wave: Wave::Travelling, ..Problem::new([Mode::new(0.01, 0.01)], 500.0) };
    for (name, problem, tolerances) in [
        ("standing", Problem::new([Mode::new(0.35, 0.05)], 20.0), [1e-2, 1e-6]),
        ("pulse", create_driven_problem(pulse, 25.0), [1e-2, 1e-4]),
        ("fast drive", create_driven_problem(Drive::new(0.3, 0.01, 5.0), 10.0), [1e-2, 1e-5]),
        ("temperature ripple", create_profile_problem(temperature_ripple, 20.0), [1e-2, 1e-5]),
        ("ion sound", with_ions(ion_wave, 10.0), [1e-2, 1e-4]),
        ("packet", create_packet(1e-3, 40.0), [1e-2, 1e-4]),
        ("ion packet", with_ions(create_packet(1e-3, 20.0), 5.0), [1e-2, 1e-3]),
    ] {
        let solutions = tolerances.map(|tolerance| solve_moments(&problem, tolerance).unwrap());
        let Grid { nx, nv, v_max, steps, .. } = solutions[1].grid;
        let grid = Grid {
            nx: 2 * nx,
            nv: 2 * nv,
            v_max: v_max + 1.0,
            steps: 2 * steps,
            precision: Precision::Double,
        };
        let reference = Device::Cpu.run(&problem, grid).unwrap();
        let times: Vec<f64> = (0..=grid.steps).map(|step| step as f64 * reference.time_step()).collect();
        for (solution, tolerance) in solutions.iter().zip(tolerances) {
            let measure_step = |(step, &time): (usize, &f64)| {
                solution.measure_moment_error(
                    time,
                    &create_snapshot(reference.list_positions(), reference.moments(step)),
                )
            };
            let moment_error = times.iter().enumerate().map(measure_step).sum::<MomentError>().get_total();
            let energy = solve(&problem, tolerance).unwrap().field_energy(&times);
            let energy_error = relative_error(&energy, &reference.field_energy(&times));
            println!(
                "{name} at {tolerance:e}: moments {moment_error:.1e}, W {energy_error:.1e}, {:?}",
                solution.grid
            );
            assert!(moment_error <= tolerance && energy_error <= tolerance, "{name} at {tolerance:e}");
        }
    }
}

#[test]
fn the_moment_error_has_the_documented_weights() {
    // At t = 0, δn = 0.1 cos kx has the squared norm 2 × 0.1²/2, and the thermal speed is 2.
    let problem = Problem { temperature: 4.0, ..Problem::new([Mode::new(0.2, 0.1)], 1.0) };
    let solution = solve_moments(&problem, 1e-6).unwrap();
    let positions = solution.list_positions();
    let density: Vec<f64> = positions.iter().map(|x| 1.01 + 0.1 * (0.2 * x).cos()).collect();
    let pressure = density.iter().map(|density| 4.0 * 1.03 * density).collect();
    let snapshot = Snapshot { velocity: vec![0.04; positions.len()], positions, density, pressure };
    let parts = solution.measure_moment_error(0.0, &snapshot).get_parts();
    assert!(relative_error(&parts, &[0.1 * SQRT_2, 0.2, 0.3 / SQRT_2]) < 1e-6, "{parts:?}");
}

#[test]
fn invalid_cases_are_refused_by_name() {
    let create_step = |low: f64| Profile::from_fn(10.0, 16, |x| [1.0, 0.0, if x < 5.0 { 1.0 } else { low }]);
    let packet = create_packet(0.01, 1.0);
    for (problem, expected) in [
        (create_profile_problem(create_step(-1.0), 1.0), "`temperature` must be from 1e-12 to 1e12, not -1"),
        (create_profile_problem(create_step(0.01), 1.0), "`temperature` interpolates to -"),
        (Problem { modes: vec![Mode::new(0.35, 0.1)], ..packet.clone() }, "3.500000 wavelengths of k = 0.35"),
        (Problem { modes: vec![Mode::new(0.1, 0.5)], ..packet.clone() }, "density negative"),
        (Problem { beam_speed: 2.0, ..packet.clone() }, "no equilibrium"),
        (with_ions(packet, 0.0), "temperature ratio must be positive"),
        (create_driven_problem(Drive::new(0.3, f64::NAN, 1.0), 1.0), "amplitude must be"),
        (create_driven_problem("0.3:0.1:1:0".parse().unwrap(), 1.0), "duration must be positive"),
        (create_driven_problem(Drive::new(0.3, 0.1, 1e11), 1.0), "over the limit"),
    ] {
        let message = solve(&problem, 1e-3).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
