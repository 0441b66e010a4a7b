//! Checks of a host's options and arrays. Each error names the argument and the index.

use super::medium::Fluid;
use super::segment::Segment;
use super::{Boundary, LineInputs, LineOptions, LineOutputs};
use crate::Result;
use crate::error::require;
use crate::heat_flux::validation::{Interval, check_values};

/// A segment must fill one SIMD vector, and its neighbours' ghost cells.
const MIN_CELL_COUNT: usize = 4;
const MAX_CELL_COUNT: usize = 1 << 27;
const MAX_RANK_COUNT: usize = 1 << 20;

const POSITIVE: Interval = [1e-60, 1e60];
const NON_NEGATIVE: Interval = [0.0, 1e60];
const SIGNED: Interval = [-1e60, 1e60];

pub fn check_options(options: &LineOptions) -> Result<()> {
    let &LineOptions { cell_count, cell_widths, lower_boundary, upper_boundary, rank, rank_count, .. } =
        options;
    require!(
        cell_count >= MIN_CELL_COUNT,
        Input,
        "`cell_count` is {cell_count}; it must be at least {MIN_CELL_COUNT}"
    );
    require!(
        cell_count <= MAX_CELL_COUNT,
        Limit,
        "`cell_count` is {cell_count}; the limit is {MAX_CELL_COUNT}"
    );
    require!(
        cell_widths.len() == 1 || cell_widths.len() == cell_count,
        Input,
        "`cell_widths` has {} values; expected 1, or `cell_count` = {cell_count}",
        cell_widths.len()
    );
    require!(
        (lower_boundary == Boundary::Periodic) == (upper_boundary == Boundary::Periodic),
        Input,
        "`lower_boundary` is {lower_boundary} and `upper_boundary` is {upper_boundary}; \
         both or neither must be periodic"
    );
    require!(rank < rank_count, Input, "`rank` is {rank}; it must be less than `rank_count` = {rank_count}");
    require!(
        rank_count <= MAX_RANK_COUNT,
        Limit,
        "`rank_count` is {rank_count}; the limit is {MAX_RANK_COUNT}"
    );
    check_values("cell_widths", cell_widths, POSITIVE, None)
}

pub fn check_state_len(name: &str, len: usize, line_count: usize, line_len: usize) -> Result<()> {
    require!(
        Some(len) == line_count.checked_mul(line_len),
        Input,
        "`{name}` has {len} values; expected {line_len} for each line, with `line_count` = {line_count}"
    );
    Ok(())
}

pub fn check_input_shapes(inputs: &LineInputs, cell_count: usize, is_magnetized: bool) -> Result<()> {
    let magnetized_views = [
        ("perpendicular_pressure", inputs.perpendicular_pressure),
        ("magnetic_field", inputs.magnetic_field),
    ];
    for (name, view) in &magnetized_views {
        let presence = if view.is_some() { "given" } else { "missing" };
        require!(
            view.is_some() == is_magnetized,
            Input,
            "`{name}` is {presence}, but `is_magnetized` is {is_magnetized}"
        );
    }
    let views = [
        ("mass_density", Some(inputs.mass_density)),
        ("velocity", Some(inputs.velocity)),
        ("pressure", Some(inputs.pressure)),
        ("collision_rate", inputs.collision_rate),
        ("area", inputs.area),
    ];
    for (name, view) in views.iter().chain(&magnetized_views) {
        view.map_or(Ok(()), |view| view.check_shape(name, inputs.line_count, cell_count))?;
    }
    Ok(())
}

pub fn check_output_shapes(
    outputs: &LineOutputs,
    line_count: usize,
    cell_count: usize,
    is_magnetized: bool,
) -> Result<()> {
    for (name, view, value_count, is_available) in [
        ("heat_flux_divergence", &outputs.heat_flux_divergence, cell_count, true),
        ("heat_flux", &outputs.heat_flux, cell_count + 1, true),
        (
            "perpendicular_heat_flux_divergence",
            &outputs.perpendicular_heat_flux_divergence,
            cell_count,
            is_magnetized,
        ),
        ("perpendicular_heat_flux", &outputs.perpendicular_heat_flux, cell_count + 1, is_magnetized),
    ] {
        let Some(view) = view else { continue };
        require!(is_available, Input, "`{name}` is given, but `is_magnetized` is false");
        view.as_view().check_shape(name, line_count, value_count)?;
    }
    Ok(())
}

/// Checks the arrays of `fluid` that came from `inputs`.
pub fn check_fluid(
    fluid: &Fluid,
    segment: &Segment,
    inputs: &LineInputs,
    line_index: Option<usize>,
) -> Result<()> {
    for (name, values, interval, is_given) in [
        ("mass_density", &fluid.density, POSITIVE, true),
        ("velocity", &fluid.velocity, SIGNED, true),
        ("pressure", &fluid.pressures[0], POSITIVE, true),
        ("perpendicular_pressure", &fluid.pressures[1], POSITIVE, inputs.perpendicular_pressure.is_some()),
        ("magnetic_field", &fluid.magnetic_field, POSITIVE, inputs.magnetic_field.is_some()),
        ("collision_rate", &fluid.collision_rate, NON_NEGATIVE, inputs.collision_rate.is_some()),
        ("area", &fluid.area, POSITIVE, inputs.area.is_some()),
    ] {
        if is_given {
            check_values(name, &values[segment.get_cells()], interval, line_index)?;
        }
    }
    Ok(())
}
