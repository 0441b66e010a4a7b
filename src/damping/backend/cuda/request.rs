//! Flattens the records of a query or a time step into the lists of fields that the kernels take.

use crate::host::OutputView;
use crate::{
    Advanced, Cell, Cells, Damping, DampingArrays, StepArrays, StepCell, StepCells, View, ViewMut, WaveState,
    WaveStates,
};

/// The maximum number of inputs of a call.
pub const INPUT_COUNT: usize = max(Cell::FIELD_NAMES.len(), StepCell::FIELD_NAMES.len());
/// The maximum number of `f64` outputs of a call. `flags` is passed separately.
pub const OUTPUT_COUNT: usize =
    max(Damping::FIELD_NAMES.len(), STATE_COUNT + Advanced::FIELD_NAMES.len()) - 1;
/// The number of state fields. They are the first outputs of a step, which also reads them.
pub const STATE_COUNT: usize = WaveState::FIELD_NAMES.len();

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// A validated call on arrays in the memory `M`, with its fields in their declared order.
pub struct Request<'a, M> {
    pub count: usize,
    /// `None` in a query.
    pub time_step: Option<f64>,
    pub inputs: [(&'static str, Option<View<'a, f64, M>>); INPUT_COUNT],
    pub outputs: [(&'static str, Option<ViewMut<'a, f64, M>>); OUTPUT_COUNT],
    pub flags: Option<ViewMut<'a, u8, M>>,
}

impl<'a, M: Copy> Request<'a, M> {
    pub fn query(count: usize, cells: &'a Cells<M>, out: &'a mut DampingArrays<M>) -> Self {
        Self::new(count, None, &cells.list_fields(), out.list_fields())
    }

    pub fn advance(
        count: usize,
        time_step: f64,
        cells: &'a StepCells<M>,
        states: &'a mut WaveStates<M>,
        out: &'a mut StepArrays<M>,
    ) -> Self {
        let outputs = states.list_fields().into_iter().chain(out.list_fields());
        Self::new(count, Some(time_step), &cells.list_fields(), outputs)
    }

    fn new(
        count: usize,
        time_step: Option<f64>,
        inputs: &[(&'static str, Option<View<'a, f64, M>>)],
        outputs: impl IntoIterator<Item = (&'static str, OutputView<'a, M>)>,
    ) -> Self {
        let mut request = Self {
            count,
            time_step,
            inputs: [("", None); _],
            outputs: [const { ("", None) }; _],
            flags: None,
        };
        request.inputs[..inputs.len()].copy_from_slice(inputs);
        let mut output_count = 0;
        for (name, view) in outputs {
            match view {
                OutputView::Flags(view) => request.flags = view,
                OutputView::Real(view) => {
                    request.outputs[output_count] = (name, view);
                    output_count += 1;
                }
            }
        }
        request
    }
}
