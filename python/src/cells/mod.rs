//! Calls that treat each cell independently, with a ufunc's conventions: the arguments broadcast, scalars
//! give scalars, and masks propagate.
//!
//! As with NumPy's own functions, the caller keeps other threads from writing to a call's arrays.

mod iterator;
mod operands;
mod result_class;

use landau::{Strided, StridedMut, WaveStates};
use numpy::dtype;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyEllipsis, PyFloat};

use crate::aliasing::{UntypedArray, check_aliasing, check_untyped_aliasing};
use crate::arguments::{Array, Object, broadcast_shapes, format_shape};
use crate::call::{convert_error, create_signal_poller};
pub use iterator::MAX_CHUNK_LEN;
use iterator::{ChunkIterator, Elements, Operand};
use operands::{FLAGS_NAME, Input, Target, apply_masks};
pub use operands::{Output, select_outputs};
pub use result_class::{ResultClass, convert_flags};

/// The number of values in a cell's wave state.
pub const STATE_LEN: usize = landau::WaveState::FIELD_NAMES.len();
/// The most array arguments of any call.
const MAX_ARRAY_COUNT: usize = 16;

/// Views of some of a call's cells. An argument that was omitted is `None`.
pub struct Chunk<'a, const I: usize, const O: usize> {
    pub len: usize,
    pub inputs: [Option<Strided<'a>>; I],
    pub states: Option<WaveStates<'a>>,
    /// The real outputs. The entry of the output named `flags` is `None`.
    pub outputs: [Option<StridedMut<'a>>; O],
    pub flags: Option<StridedMut<'a, u8>>,
}

impl<const I: usize, const O: usize> Chunk<'_, I, O> {
    /// Fills the real outputs from a `function` of one cell's inputs, where an omitted input is 0.
    pub fn map_each_cell(
        mut self,
        function: impl Fn([f64; I]) -> landau::Result<[f64; O]>,
    ) -> landau::Result<()> {
        for index in 0..self.len {
            let values = function(self.inputs.map(|input| {
                let mut value = [0.0];
                input.inspect(|input| input.read(index, &mut value));
                value[0]
            }))?;
            for (output, value) in self.outputs.iter_mut().zip(values) {
                if let Some(output) = output {
                    output.write(index, &[value]);
                }
            }
        }
        Ok(())
    }
}

/// The addresses of a chunk's operands.
struct Layout<const I: usize, const O: usize> {
    inputs: [Option<Elements>; I],
    states: Option<[Elements; STATE_LEN]>,
    outputs: [Option<Elements>; O],
    flags_index: Option<usize>,
}

impl<const I: usize, const O: usize> Layout<I, O> {
    /// # Safety
    /// Each operand must have `len` aligned elements of its type while the chunk lives. Those of the states
    /// and outputs must be writeable and alias nothing.
    unsafe fn create_chunk(&self, len: usize) -> Chunk<'_, I, O> {
        unsafe fn create_view<'a, T>(elements: Elements, len: usize) -> StridedMut<'a, T> {
            // SAFETY: the caller of `create_chunk` guarantees the elements.
            unsafe {
                StridedMut::from_raw(
                    elements.first.cast(),
                    elements.byte_stride / size_of::<T>() as isize,
                    len,
                )
            }
        }
        // SAFETY: the caller guarantees the elements.
        unsafe {
            let create_input = |Elements { first, byte_stride }| {
                Strided::from_raw(first.cast(), byte_stride / size_of::<f64>() as isize, len)
            };
            Chunk {
                len,
                inputs: self.inputs.map(|input| input.map(create_input)),
                states: self.states.map(|states| {
                    let [energy, weighted_age, weighted_decay] = states.map(|state| create_view(state, len));
                    WaveStates { energy, weighted_age, weighted_decay }
                }),
                outputs: std::array::from_fn(|index| {
                    let output = self.outputs[index].filter(|_| Some(index) != self.flags_index);
                    output.map(|output| create_view(output, len))
                }),
                flags: self
                    .flags_index
                    .and_then(|index| self.outputs[index])
                    .map(|flags| create_view(flags, len)),
            }
        }
    }
}

/// The arguments of one call, whose `state` has the shape `(*shape, STATE_LEN)`.
struct Call<'py, const I: usize, const O: usize> {
    py: Python<'py>,
    inputs: [Input<'py>; I],
    state: Option<Array<'py>>,
    outputs: [Output<'py>; O],
    flags_index: Option<usize>,
}

/// Runs `kernel` on every cell of the named `arguments`, and returns `outputs`, with `None` for omitted ones.
///
/// Masked elements need an output named `flags`: `kernel` receives them as NaN. Ctrl-C stops the call unless
/// it has a `state`, which would be left partly updated.
pub fn map_cells<'py, const I: usize, const O: usize>(
    py: Python<'py>,
    arguments: [(&'static str, Option<&Object<'py>>); I],
    state: Option<Array<'py>>,
    outputs: [Output<'py>; O],
    kernel: impl Fn(Chunk<I, O>) -> landau::Result<()> + Sync,
) -> PyResult<[Option<Object<'py>>; O]> {
    if let Some(state) = &state
        && state.array.shape().last() != Some(&STATE_LEN)
    {
        return Err(state.create_shape_error(&format!("(*shape, {STATE_LEN}), as `create_state` returns")));
    }
    let flags_index = outputs.iter().position(|output| output.name == FLAGS_NAME);
    let mut masks = Vec::new();
    let mut inputs = [const { Input::Omitted }; I];
    for (input, (name, value)) in inputs.iter_mut().zip(arguments) {
        if let Some(value) = value {
            *input = Input::convert(name, value, flags_index.map(|_| &mut masks))?;
        }
    }
    let is_scalar = inputs.iter().all(|input| input.get_array().is_none())
        && outputs.iter().all(|output| output.get_array().is_none())
        && state.as_ref().is_none_or(|state| state.array.ndim() == 1);
    let call = Call { py, inputs, state, outputs, flags_index };
    let mut results = if is_scalar { call.run_one_cell(kernel)? } else { call.run_arrays(kernel)? };
    if !masks.is_empty() {
        for result in results.iter_mut().flatten() {
            *result = apply_masks(result, &masks)?;
        }
    }
    Ok(results)
}

impl<'py, const I: usize, const O: usize> Call<'py, I, O> {
    /// The layout of the scalar inputs alone.
    fn create_layout(&self) -> Layout<I, O> {
        let inputs = self.inputs.each_ref().map(|input| match input {
            Input::Scalar(value) => {
                Some(Elements { first: std::ptr::from_ref(value).cast_mut().cast(), byte_stride: 0 })
            }
            _ => None,
        });
        Layout { inputs, states: None, outputs: [None; O], flags_index: self.flags_index }
    }

    fn run_one_cell(
        &self,
        kernel: impl Fn(Chunk<I, O>) -> landau::Result<()>,
    ) -> PyResult<[Option<Object<'py>>; O]> {
        let mut layout = self.create_layout();
        if let Some(state) = &self.state {
            check_aliasing([Some(state)])?;
            layout.states = Some(std::array::from_fn(|index| Elements {
                first: state
                    .array
                    .data()
                    .wrapping_byte_offset(index as isize * state.array.strides()[0])
                    .cast(),
                byte_stride: size_of::<f64>() as isize,
            }));
        }
        let mut values = [0.0_f64; O];
        for ((elements, output), value) in layout.outputs.iter_mut().zip(&self.outputs).zip(&mut values) {
            if let Target::New = output.target {
                *elements = Some(Elements {
                    first: std::ptr::from_mut(value).cast(),
                    byte_stride: size_of::<f64>() as isize,
                });
            }
        }
        // SAFETY: the inputs and outputs are distinct local values, and the state has passed `check_aliasing`.
        kernel(unsafe { layout.create_chunk(1) }).map_err(convert_error)?;
        let mut results = [const { None }; O];
        for (index, value) in
            values.into_iter().enumerate().filter(|(index, _)| layout.outputs[*index].is_some())
        {
            results[index] = Some(match Some(index) == self.flags_index {
                true => convert_flags(self.py, value.to_ne_bytes()[0])?,
                false => PyFloat::new(self.py, value).into_any(),
            });
        }
        Ok(results)
    }

    /// Fails unless the arrays broadcast to the shape of each one that is written, and none of those aliases.
    fn check_arrays(&self) -> PyResult<()> {
        let state = self.state.as_ref().map(UntypedArray::from);
        let arrays = (self.inputs.iter().filter_map(Input::get_array).chain(&state))
            .chain(self.outputs.iter().filter_map(Output::get_array));
        fn get_cell_shape<'a>(array: &'a UntypedArray) -> &'a [usize] {
            &array.array.shape()[..array.array.ndim() - usize::from(array.name == "state")]
        }
        let shape = broadcast_shapes(arrays.clone().map(|array| {
            (if array.name == "state" { "state[..., 0]" } else { array.name }, get_cell_shape(array))
        }))?;
        if let Some(output) = arrays.clone().find(|array| array.is_output && get_cell_shape(array) != shape) {
            return Err(PyValueError::new_err(format!(
                "`{}` has shape {}, but the cells have shape {}; an array that is updated in place does not broadcast",
                output.name,
                format_shape(output.array.shape()),
                format_shape(&shape)
            )));
        }
        const { assert!(I + 1 + O <= MAX_ARRAY_COUNT) };
        let mut arrays = arrays.cloned();
        check_untyped_aliasing::<MAX_ARRAY_COUNT>(&std::array::from_fn(|_| arrays.next()))
    }

    fn run_arrays(
        &self,
        kernel: impl Fn(Chunk<I, O>) -> landau::Result<()> + Sync,
    ) -> PyResult<[Option<Object<'py>>; O]> {
        let py = self.py;
        self.check_arrays()?;
        let state_fields =
            (self.state.iter().flat_map(|state| (0..STATE_LEN).map(move |index| (state, index))))
                .map(|(state, index)| {
                    let field = state.array.get_item((PyEllipsis::get(py), index))?;
                    Ok(UntypedArray::new::<f64>(state.name, field.cast()?, true))
                })
                .collect::<PyResult<Vec<_>>>()?;
        let mut operands: Vec<_> = state_fields.iter().map(Operand::Existing).collect();
        let mut add_operand = |operand| {
            operands.push(operand);
            operands.len() - 1
        };
        let input_indices = self
            .inputs
            .each_ref()
            .map(|input| input.get_array().map(Operand::Existing).map(&mut add_operand));
        let output_indices = self.outputs.each_ref().map(|output| match &output.target {
            Target::Omitted => None,
            Target::New if output.name == FLAGS_NAME => Some(add_operand(Operand::New(dtype::<u8>(py)))),
            Target::New => Some(add_operand(Operand::New(dtype::<f64>(py)))),
            Target::Existing(array) => Some(add_operand(Operand::Existing(array))),
        });
        let iterator = ChunkIterator::new(py, &operands)?;
        let results = output_indices.map(|index| index.map(|index| iterator.get_array(index)));

        let has_state = self.state.is_some();
        let mut layout = self.create_layout();
        let mut poll_signals = create_signal_poller();
        iterator.visit_chunks(|len, elements| {
            if !has_state {
                poll_signals()?;
            }
            for (input, index) in layout.inputs.iter_mut().zip(input_indices) {
                *input = index.map(|index| elements[index]).or(*input);
            }
            layout.states = elements.first_chunk().copied().filter(|_| has_state);
            layout.outputs = output_indices.map(|index| index.map(|index| elements[index]));
            // SAFETY: the iterator gives `len` elements of each array, which are aligned and have passed
            // `check_arrays`. Each scalar is in `self`, with a stride of 0.
            kernel(unsafe { layout.create_chunk(len) }).map_err(convert_error)
        })?;
        Ok(results)
    }
}
