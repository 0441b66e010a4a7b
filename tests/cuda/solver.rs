//! The solver.

use landau::kinetic::{Device, Grid, Precision, Recording, Solution, Solver, solve_all};
use landau::plasma::{Drive, Mode, Problem, Profile, Species, Wave, relative_error};

fn open_cuda() -> Device {
    crate::choose_device();
    "cuda".parse().unwrap()
}

/// The maximum relative difference in W, in any moment at the end, and in f.
fn measure_difference(actual: &Solution, exact: &Solution) -> f64 {
    let parts = |run: &Solution| {
        let times: Vec<f64> = (0..=4 * run.grid.steps).map(|j| j as f64 * run.time_step() / 4.0).collect();
        let m = run.moments(run.grid.steps);
        let mut parts =
            [m.density, m.velocity, m.pressure, m.heat_flux, m.field].map(|m| m.to_vec()).to_vec();
        parts.extend([run.field_energy(&times), run.phase_space().distribution.into_iter().collect()]);
        parts
    };
    let errors =
        parts(actual).into_iter().zip(parts(exact)).map(|(actual, exact)| relative_error(&actual, &exact));
    errors.map(f64::abs).max_by(f64::total_cmp).unwrap()
}

#[test]
fn every_shape_of_grid_agrees_with_the_cpu() {
    let device = open_cuda();
    let standing = Problem::new(vec![Mode::new(0.4, 0.2), Mode::new(0.8, 0.05)], 2.0);
    let travelling = Problem { wave: Wave::Travelling, temperature: 1.3, ..standing.clone() };
    let beams = Problem { beam_speed: 2.0, ..standing.clone() };
    let (mut on_gpu, mut on_cpu) = (0f64, 0f64);
    // Every sequence of radices, short last tiles, and lines so long that a tile holds fewer.
    for (problem, nx, nv) in [
        (&standing, 8, 64),
        (&standing, 12, 192),
        (&travelling, 24, 128),
        (&beams, 96, 384),
        (&travelling, 48, 256),
        (&travelling, 16, 2048),
        (&standing, 1024, 64),
    ] {
        let run = |device: &Device, precision| {
            device.run(problem, Grid { nx, nv, v_max: 8.0, steps: 3, precision }).unwrap()
        };
        let exact = run(&Device::Cpu, Precision::Double);
        let error = |device, precision| measure_difference(&run(device, precision), &exact);
        let (double, single) = (error(&device, Precision::Double), error(&device, Precision::Single));
        // The two devices round differently, so in single precision each is measured against double.
        let rounding = error(&Device::Cpu, Precision::Single);
        println!(
            "{nx} × {nv}: {double:.1e} in double; {single:.1e} in single, and {rounding:.1e} on the CPU"
        );
        assert!(double < 1e-9);
        (on_gpu, on_cpu) = (on_gpu.hypot(single), on_cpu.hypot(rounding));
    }
    // The rounding error of one grid is noisy, so the gate is on the norm over all grids.
    assert!(on_gpu < 2.0 * on_cpu);
}

#[test]
fn a_mixed_batch_reaches_its_tolerance_and_matches_separate_runs() {
    let device = open_cuda();
    let problem = |k: f64, t_end: f64| Problem::new(vec![Mode::new(k, 0.02)], t_end);
    let problems = [
        problem(0.5, 3.0),
        Problem { wave: Wave::Travelling, ..problem(0.45, 3.0) },
        problem(0.5, 6.0),
        problem(0.52, 4.0),
        Problem::new(vec![Mode::new(0.5, 1e-7)], 3.0),
    ];
    let together = solve_all(&device, &problems, 1e-4.into()).unwrap();
    let (a, b) = (together[0].grid, together[2].grid);
    assert!((a.nx, a.nv) == (b.nx, b.nv) && a.steps < b.steps, "one batch must hold runs of two lengths");
    for (problem, actual) in problems.iter().zip(&together) {
        assert_eq!(measure_difference(actual, &device.run(problem, actual.grid).unwrap()), 0.0);
        let times: Vec<f64> = (0..=60).map(|j| problem.t_end * f64::from(j) / 60.0).collect();
        let exact = landau::kinetic::solve(problem, 1e-7).unwrap();
        assert!(relative_error(&actual.field_energy(&times), &exact.field_energy(&times)) < 1e-4);
    }
}

/// A weak packet on a ±50% background, in a box of k = 0.4.
fn create_profile() -> Profile {
    let get_background = |x: f64| 1.0 + 0.5 * (0.4 * x).cos();
    let get_state = |x: f64| {
        let packet = 0.05 * (0.8 * x + 1.0).sin();
        [get_background(x) * (1.0 + packet), 0.5 * packet, 1.0 - packet]
    };
    Profile::from_fn(std::f64::consts::TAU / 0.4, 16, get_state).with_background(get_background)
}

#[test]
fn drives_ions_and_profiles_agree_with_the_cpu() {
    let device = open_cuda();
    let species = Species::Ion { temperature_ratio: 4.0 };
    let ripple = Problem::new(vec![Mode::new(0.4, 0.2), Mode::new(0.8, 0.05)], 2.0);
    let pulse = Drive { duration: Some(1.5), phase: 0.7, ..Drive::new(-0.8, 0.1, 0.9) };
    let driven = Problem { drives: vec![Drive::new(0.4, 0.05, 1.3), pulse], ..Problem::new([], 2.0) };
    let packet = Problem { profile: Some(create_profile()), ..Problem::new([], 2.0) };
    for (name, problem, nx) in [
        ("drives", Problem { temperature: 1.3, ..driven.clone() }, 24),
        ("symmetric ions", Problem { species, ..ripple.clone() }, 16),
        ("ions on a line longer than a block", Problem { species, wave: Wave::Travelling, ..ripple }, 384),
        ("profile", packet.clone(), 32),
        ("driven ions on a profile", Problem { species, drives: driven.drives, ..packet }, 24),
    ] {
        let run = |device: &Device, precision| {
            device.run(&problem, Grid { nx, nv: 64, v_max: 8.0, steps: 3, precision }).unwrap()
        };
        let expected = run(&Device::Cpu, Precision::Double);
        let [double, single] = [Precision::Double, Precision::Single]
            .map(|precision| measure_difference(&run(&device, precision), &expected));
        println!("{name}: {double:.1e} in double, {single:.1e} in single");
        assert!(double < 1e-9 && single < 1e-3, "{name}");
    }
}

#[test]
fn driven_runs_of_one_batch_end_at_their_own_times() {
    let device = open_cuda();
    let create_problem = |frequency: f64, t_end: f64| Problem {
        drives: vec![Drive::new(0.5, 1e-4, frequency)],
        ..Problem::new([], t_end)
    };
    let problems = [create_problem(1.0, 2.0), create_problem(0.7, 3.5)];
    let solutions = Solver::new(&device, 1e-2.into(), Recording::Full).solve_all(&problems).unwrap();
    let (short, long) = (solutions[0].grid, solutions[1].grid);
    assert!((short.nx, short.nv) == (long.nx, long.nv) && short.steps < long.steps, "{short:?}, {long:?}");
    for (problem, actual) in problems.iter().zip(&solutions) {
        assert!(measure_difference(actual, &Device::Cpu.run(problem, actual.grid).unwrap()) < 1e-9);
    }
}

#[test]
fn a_line_too_long_for_shared_memory_is_refused() {
    let grid = Grid { nx: 8, nv: 1 << 17, v_max: 8.0, steps: 3, precision: Precision::Double };
    let error = open_cuda().run(&Problem::new(vec![Mode::new(0.5, 0.01)], 1.0), grid).err().unwrap();
    assert!(error.to_string().contains("use the CPU"), "{error}");
}
