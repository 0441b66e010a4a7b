//! Symmetries: mirror images, permuted axes, units and split steps.

use landau::heat_flux::tensor::{Boundary, Moments, TensorClosure, TensorOptions, TensorRanks};

use crate::fixture::{COMPONENT_AXES, Cell, Plasma, compute_difference, create_options, unravel_index};

const STEPS: [f64; 4] = [0.02, 0.11, 0.005, 0.4];

fn get_cell(plasma: &Plasma, [x, y, z]: [usize; 3]) -> Cell {
    let shape = plasma.closure.options().shape;
    plasma.cells[(x * shape[1] + y) * shape[2] + z]
}

/// Checks that `transform_cell`, which builds a grid of `options` from `plasma`, commutes with the closure.
fn check_symmetry(
    mut plasma: Plasma,
    options: &TensorOptions,
    time_scale: f64,
    transform_cell: impl Fn(&Plasma, [usize; 3]) -> Cell,
) {
    let transform_cells = |plasma: &Plasma| -> Vec<Cell> {
        (0..options.shape.iter().product())
            .map(|index| transform_cell(plasma, unravel_index(index, options.shape)))
            .collect()
    };
    let mut image = Plasma { cells: transform_cells(&plasma), ..Plasma::new(options, |_| [0.0; 10]) };
    for dt in STEPS {
        plasma.advance(dt);
        image.advance(dt * time_scale);
    }
    let difference = compute_difference(&image.cells, &transform_cells(&plasma));
    assert!(difference < 1e-11, "{:?}: {difference}", plasma.closure);
}

#[test]
fn walls_match_the_mirrored_periodic_grid() {
    for shape in [[5, 4, 3], [1, 7, 2], [6, 1, 1], [1, 1, 1], [13, 9, 11], [3, 200, 1]] {
        for walls in 1..8 {
            let mut options = create_options(shape, walls);
            options.guide_field = match walls {
                1 => [0.0, 1.0, 2.0],
                6 => [0.0, -1.0, 0.0],
                _ => [0.0; 3],
            };
            let mut mirrored = TensorOptions { boundaries: [Boundary::Periodic; 3], ..options };
            for axis in (0..3).filter(|axis| walls >> axis & 1 == 1) {
                mirrored.shape[axis] *= 2;
                mirrored.lengths[axis] *= 2.0;
            }
            check_symmetry(Plasma::create_random(&options, 0.1, 2), &mirrored, 1.0, |plasma, indices| {
                let signs = [0, 1, 2].map(|axis| if indices[axis] < shape[axis] { 1.0 } else { -1.0 });
                let mut cell = get_cell(
                    plasma,
                    [0, 1, 2].map(|axis| indices[axis].min(2 * shape[axis] - 1 - indices[axis])),
                );
                (0..3).for_each(|axis| cell[1 + axis] *= signs[axis]);
                cell[4..]
                    .iter_mut()
                    .zip(COMPONENT_AXES)
                    .for_each(|(value, (row, column))| *value *= signs[row] * signs[column]);
                cell
            });
        }
    }
}

#[test]
fn permuting_the_axes_permutes_the_result() {
    for (shape, walls) in [([6, 5, 4], 0), ([17, 1, 8], 4), ([1, 1, 23], 0), ([2, 37, 1], 2)] {
        let options = create_options(shape, walls);
        let mut rotated = options;
        rotated.shape.rotate_left(1);
        rotated.lengths.rotate_left(1);
        rotated.boundaries.rotate_left(1);
        check_symmetry(Plasma::create_random(&options, 0.1, 3), &rotated, 1.0, |plasma, [y, z, x]| {
            let cell = get_cell(plasma, [x, y, z]);
            [0, 2, 3, 1, 7, 8, 5, 9, 6, 4].map(|component| cell[component])
        });
    }
}

#[test]
fn result_does_not_depend_on_the_units() {
    for (density, speed, length) in [(1e-24, 1e6, 1e5), (1e20, 1e-9, 1e-12)] {
        let options = create_options([8, 5, 3], 2);
        let scaled = TensorOptions { lengths: options.lengths.map(|value| value * length), ..options };
        let create_scaled = |cell: Cell, sign: i32| -> Cell {
            std::array::from_fn(|component| {
                cell[component]
                    * f64::powi(density * f64::powi(speed, [0, 1, 1, 1, 2][component.min(4)]), sign)
            })
        };
        let mut plasma = Plasma::create_random(&options, 0.3, 4);
        let cells = plasma.cells.iter().map(|&cell| create_scaled(cell, 1)).collect();
        let mut image = Plasma { cells, ..Plasma::new(&scaled, |_| [0.0; 10]) };
        for dt in STEPS {
            assert_eq!(plasma.advance(dt), image.advance(dt * length / speed));
        }
        let actual: Vec<Cell> = image.cells.iter().map(|&cell| create_scaled(cell, -1)).collect();
        assert!(compute_difference(&actual, &plasma.cells) < 1e-11);
    }
}

#[test]
fn one_step_equals_several_shorter_ones() {
    let options = create_options([7, 6, 1], 0);
    let create_plasma = || {
        let mut plasma = Plasma::create_random(&options, 1e-6, 6);
        plasma.cells.iter_mut().for_each(|cell| cell[1..4].fill(0.0));
        plasma
    };
    let mut whole = create_plasma();
    let mut split = create_plasma();
    let initial = whole.cells.clone();
    whole.advance(STEPS.iter().sum());
    for dt in STEPS {
        split.advance(dt);
    }
    assert!(
        compute_difference(&split.cells, &whole.cells) < 1e-4 * compute_difference(&initial, &whole.cells)
    );
}

#[test]
fn column_major_order_gives_the_same_result() {
    for (shape, walls) in [([6, 5, 4], 0), ([17, 80, 1], 2), ([1, 9, 4], 5)] {
        let options = create_options(shape, walls);
        check_symmetry(
            Plasma::create_random(&options, 0.1, 11),
            &TensorOptions { is_column_major: true, ..options },
            1.0,
            get_cell,
        );
    }
    let options = TensorOptions { is_column_major: true, ..create_options([3, 2, 1], 0) };
    let mut plasma = Plasma::create_random(&options, 0.1, 12);
    let [row_major, column_major] = [false, true].map(|is_column_major| {
        let closure = TensorClosure::new(&TensorOptions { is_column_major, ..options }).unwrap();
        let moments = Moments::from_interleaved(plasma.cells.as_flattened_mut(), options.shape).unwrap();
        let mut fields = [[0.0; 6]; 6];
        closure.begin_step(0.1, &moments, fields.as_flattened_mut(), &TensorRanks::SINGLE).unwrap();
        fields.map(|cell| cell[0])
    });
    assert!(
        [0, 2, 4, 1, 3, 5]
            .into_iter()
            .zip(column_major)
            .all(|(cell, value)| (row_major[cell] - value).abs() < 1e-14)
    );
    plasma.cells[4][0] = 0.0;
    assert!(plasma.try_advance(0.1).unwrap_err().to_string().contains("cell [2, 0, 0]"));
}
