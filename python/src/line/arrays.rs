//! The arrays of one call of a line closure, and the library's views of them.

use landau::{LineClosure, LineInputs, LineOutputs, LineView, LineViewMut};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::aliasing::check_aliasing;
use crate::arguments::{Array, Object};

/// The number of lines in a call, and whether its arrays have an axis for them.
#[derive(Clone, Copy)]
pub struct Batch {
    pub line_count: usize,
    pub has_line_axis: bool,
}

impl Batch {
    /// The state's shape defines the batch, because it is the one array that never broadcasts.
    pub fn from_state(closure: &LineClosure, state: &Array) -> PyResult<Self> {
        let state_len = closure.state_len();
        match *state.array.shape() {
            [len] if len == state_len => Ok(Self { line_count: 1, has_line_axis: false }),
            [line_count, len] if len == state_len => Ok(Self { line_count, has_line_axis: true }),
            _ => Err(state.create_shape_error(&format!("({state_len},) or (line_count, {state_len})"))),
        }
    }

    /// Calls `function` with the shape of an array that has `value_count` values for each line.
    pub fn with_shape<T>(self, value_count: usize, function: impl FnOnce(&[usize]) -> T) -> T {
        function(&[self.line_count, value_count][usize::from(!self.has_line_axis)..])
    }
}

/// An array with the shape and strides, in elements, that index it by line and cell.
pub struct Field<'py> {
    array: Array<'py>,
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'py> Field<'py> {
    fn new(array: Array<'py>, batch: Batch, value_count: usize) -> PyResult<Self> {
        let strides = batch.with_shape(value_count, |shape| array.get_strides(shape))?;
        Ok(Self { array, shape: [batch.line_count, value_count], strides })
    }

    /// # Safety
    /// Nothing may write to the array while the view lives.
    pub unsafe fn as_view(&self) -> LineView<'_> {
        // SAFETY: `shape` and `strides` index aligned elements of the array, which `self` keeps alive.
        unsafe { LineView::from_raw(self.array.array.data(), self.shape, self.strides) }
    }

    /// # Safety
    /// The elements must be distinct, and nothing else may access them while the view lives.
    pub unsafe fn as_mut_view(&self) -> LineViewMut<'_> {
        assert!(self.array.is_output);
        // SAFETY: as in `as_view`, and an output is writeable.
        unsafe { LineViewMut::from_raw(self.array.array.data(), self.shape, self.strides) }
    }
}

/// The fluid's arguments, as Python passed them.
pub struct FluidArguments<'a, 'py> {
    pub mass_density: &'a Object<'py>,
    pub velocity: &'a Object<'py>,
    pub pressure: &'a Object<'py>,
    pub perpendicular_pressure: Option<&'a Object<'py>>,
    pub magnetic_field: Option<&'a Object<'py>>,
    pub collision_rate: Option<&'a Object<'py>>,
    pub area: Option<&'a Object<'py>>,
}

/// The fluid's arguments as arrays.
pub struct Fluid<'py> {
    pub batch: Batch,
    mass_density: Field<'py>,
    velocity: Field<'py>,
    pressure: Field<'py>,
    perpendicular_pressure: Option<Field<'py>>,
    magnetic_field: Option<Field<'py>>,
    collision_rate: Option<Field<'py>>,
    area: Option<Field<'py>>,
}

impl<'py> Fluid<'py> {
    /// Converts `arguments`. The pressures are outputs if `state` is one.
    pub fn new(closure: &LineClosure, arguments: &FluidArguments<'_, 'py>, state: &Array) -> PyResult<Self> {
        let batch = Batch::from_state(closure, state)?;
        let cell_count = closure.cell_count();
        let convert_input = |name, value| Field::new(Array::convert_input(name, value)?, batch, cell_count);
        let convert_pressure = |name, value| match state.is_output {
            true => Field::new(Array::borrow_output(name, value)?, batch, cell_count),
            false => convert_input(name, value),
        };
        let convert_optional =
            |name, value: Option<_>| value.map(|value| convert_input(name, value)).transpose();
        Ok(Self {
            batch,
            mass_density: convert_input("mass_density", arguments.mass_density)?,
            velocity: convert_input("velocity", arguments.velocity)?,
            pressure: convert_pressure("pressure", arguments.pressure)?,
            perpendicular_pressure: arguments
                .perpendicular_pressure
                .map(|value| convert_pressure("perpendicular_pressure", value))
                .transpose()?,
            magnetic_field: convert_optional("magnetic_field", arguments.magnetic_field)?,
            collision_rate: convert_optional("collision_rate", arguments.collision_rate)?,
            area: convert_optional("area", arguments.area)?,
        })
    }

    /// Fails if an output among these arrays, `state` and `results` aliases any of them.
    pub fn check_aliasing(&self, state: &Array<'py>, results: Option<&Results<'py>>) -> PyResult<()> {
        fn get_array<'a, 'py>(field: &'a Option<Field<'py>>) -> Option<&'a Array<'py>> {
            field.as_ref().map(|field| &field.array)
        }
        check_aliasing([
            Some(&self.mass_density.array),
            Some(&self.velocity.array),
            Some(&self.pressure.array),
            get_array(&self.perpendicular_pressure),
            get_array(&self.magnetic_field),
            get_array(&self.collision_rate),
            get_array(&self.area),
            Some(state),
            results.map(|results| &results.heat_flux_divergence.array),
            results.map(|results| &results.heat_flux.array),
            results.and_then(|results| get_array(&results.perpendicular_heat_flux_divergence)),
            results.and_then(|results| get_array(&results.perpendicular_heat_flux)),
            results.map(|results| &results.state_rate),
        ])
    }

    /// Returns the library's inputs, with the pressures' views from `get_pressure_view`.
    ///
    /// # Safety
    /// The contracts of [`Field::as_view`] and `get_pressure_view` must hold.
    pub unsafe fn get_inputs<'a, P>(
        &'a self,
        get_pressure_view: unsafe fn(&'a Field<'py>) -> P,
    ) -> LineInputs<'a, P> {
        // SAFETY: the caller upholds both contracts.
        unsafe {
            LineInputs {
                line_count: self.batch.line_count,
                mass_density: self.mass_density.as_view(),
                velocity: self.velocity.as_view(),
                pressure: get_pressure_view(&self.pressure),
                perpendicular_pressure: self
                    .perpendicular_pressure
                    .as_ref()
                    .map(|field| get_pressure_view(field)),
                magnetic_field: self.magnetic_field.as_ref().map(|field| field.as_view()),
                collision_rate: self.collision_rate.as_ref().map(|field| field.as_view()),
                area: self.area.as_ref().map(|field| field.as_view()),
                all_gather: None,
            }
        }
    }
}

/// The arrays that `evaluate` fills.
pub struct Results<'py> {
    heat_flux_divergence: Field<'py>,
    heat_flux: Field<'py>,
    perpendicular_heat_flux_divergence: Option<Field<'py>>,
    perpendicular_heat_flux: Option<Field<'py>>,
    state_rate: Array<'py>,
}

impl<'py> Results<'py> {
    /// Borrows the arrays of `out`, which is a `LineResult`, or allocates new ones.
    pub fn new(
        py: Python<'py>,
        closure: &LineClosure,
        batch: Batch,
        out: Option<&Object<'py>>,
    ) -> PyResult<Self> {
        type Borrow<'py> = fn(&'static str, &Object<'py>) -> PyResult<Array<'py>>;
        let get_array = |name: &'static str, value_count, borrow: Borrow<'py>| match out {
            Some(out) => borrow(name, &out.getattr(name.trim_start_matches("out."))?),
            None => batch.with_shape(value_count, |shape| Array::create_output(py, name, shape)),
        };
        let get_field = |name, value_count| {
            Field::new(get_array(name, value_count, Array::borrow_output)?, batch, value_count)
        };
        let get_perpendicular_field =
            |name, value_count| closure.is_magnetized().then(|| get_field(name, value_count)).transpose();
        let cell_count = closure.cell_count();
        let state_rate = get_array("out.state_rate", closure.state_len(), Array::borrow_contiguous_output)?;
        batch.with_shape(closure.state_len(), |shape| state_rate.check_shape(shape))?;
        Ok(Self {
            heat_flux_divergence: get_field("out.heat_flux_divergence", cell_count)?,
            heat_flux: get_field("out.heat_flux", cell_count + 1)?,
            perpendicular_heat_flux_divergence: get_perpendicular_field(
                "out.perpendicular_heat_flux_divergence",
                cell_count,
            )?,
            perpendicular_heat_flux: get_perpendicular_field("out.perpendicular_heat_flux", cell_count + 1)?,
            state_rate,
        })
    }

    /// # Safety
    /// The contract of [`Field::as_mut_view`] must hold for every array.
    pub unsafe fn get_outputs(&mut self) -> PyResult<LineOutputs<'_>> {
        // SAFETY: the caller guarantees exclusive access to distinct elements.
        unsafe {
            Ok(LineOutputs {
                heat_flux_divergence: Some(self.heat_flux_divergence.as_mut_view()),
                heat_flux: Some(self.heat_flux.as_mut_view()),
                perpendicular_heat_flux_divergence: self
                    .perpendicular_heat_flux_divergence
                    .as_ref()
                    .map(|field| field.as_mut_view()),
                perpendicular_heat_flux: self
                    .perpendicular_heat_flux
                    .as_ref()
                    .map(|field| field.as_mut_view()),
                state_rate: Some(self.state_rate.as_mut_slice()?),
            })
        }
    }

    /// Creates a `result_class`, which is `LineResult`, from these arrays.
    pub fn into_object(
        self,
        result_class: &Object<'py>,
        max_rate: f64,
        flags: Object<'py>,
    ) -> PyResult<Object<'py>> {
        result_class.call1((
            self.heat_flux_divergence.array.array,
            self.heat_flux.array.array,
            self.perpendicular_heat_flux_divergence.map(|field| field.array.array),
            self.perpendicular_heat_flux.map(|field| field.array.array),
            self.state_rate.array,
            max_rate,
            flags,
        ))
    }
}
