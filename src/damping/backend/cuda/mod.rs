//! The `cuda` engine: the tables on a GPU, for arrays in host or device memory.
//!
//! The kernels are compiled when a model is opened, with its constants and units as literals.

mod request;
mod source;
mod tables;

use std::sync::Arc;

use super::DampingBackend;
use crate::cuda::staging::{Staging, StagingBuffers, TRANSFER_CELL_COUNT};
use crate::cuda::validation::check_device_array;
use crate::cuda::{Gpu, Kernel, Module, Pointer, RawStream, THREADS, shared_struct};
use crate::damping::advance::Step;
use crate::damping::evaluator::DampingEvaluator;
use crate::damping::query::Query;
use crate::damping::tables::WaveTables;
use crate::network::ModelFile;
use crate::{Cells, DampingArrays, Device, Host, Result, StepArrays, StepCells, ViewMut, WaveStates};
use request::{INPUT_COUNT, OUTPUT_COUNT, Request, STATE_COUNT};
use tables::{DeviceTables, Tables};

shared_struct! {
    /// One field of the cells. It is absent if `data` is null.
    struct Field {
        data: Pointer<f64>,
        stride: i64,
    }

    struct WaveCall {
        tables: Tables,
        count: i64,
        time_step: f64,
        inputs: [Field; INPUT_COUNT],
        outputs: [Field; OUTPUT_COUNT],
        flags: Pointer<u8>,
        flag_stride: i64,
    }
}

impl Field {
    const ABSENT: Self = Self { data: Pointer::from_address(0), stride: 0 };
}

pub fn open(
    file: &ModelFile,
    evaluator: &DampingEvaluator,
    device: usize,
) -> Result<Box<dyn DampingBackend>> {
    let gpu = Gpu::open(device)?;
    Ok(Box::new(DeviceWaves::new(gpu, evaluator, &WaveTables::new(file, &evaluator.family)?)?))
}

/// A wave model on a GPU.
struct DeviceWaves {
    gpu: Arc<Gpu>,
    // The kernels are dropped before the tables, and wait for any work that is still queued.
    query: Kernel<WaveCall>,
    advance: Kernel<WaveCall>,
    tables: DeviceTables,
    staging: Staging,
}

impl DampingBackend for DeviceWaves {
    fn query(&self, count: usize, query: &mut Query) -> Result<()> {
        self.run_staged(&mut Request::query(count, query.cells, query.out))
    }

    fn advance(&self, count: usize, step: &mut Step) -> Result<()> {
        self.run_staged(&mut Request::advance(count, step.time_step, step.cells, step.states, step.out))
    }

    unsafe fn query_on_device(
        &self,
        count: usize,
        cells: &Cells<Device>,
        out: &mut DampingArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that `stream` and the arrays stay valid until the kernel has run.
        unsafe { self.enqueue_kernel(&Request::query(count, cells, out), stream) }
    }

    unsafe fn advance_on_device(
        &self,
        count: usize,
        time_step: f64,
        cells: &StepCells<Device>,
        states: &mut WaveStates<Device>,
        out: &mut StepArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that `stream` and the arrays stay valid until the kernel has run.
        unsafe { self.enqueue_kernel(&Request::advance(count, time_step, cells, states, out), stream) }
    }
}

impl DeviceWaves {
    fn new(gpu: Arc<Gpu>, evaluator: &DampingEvaluator, tables: &WaveTables) -> Result<Self> {
        let source = source::create_source(evaluator)
            .define::<Field>()
            .define::<WaveCall>()
            .constant("OUTPUT_COUNT", OUTPUT_COUNT as i32)
            .constant("STATE_COUNT", STATE_COUNT as i32)
            .code(include_str!("kernels.cu"));
        let module = Module::new(&gpu, &source)?;
        let staging = Staging::new(&gpu, INPUT_COUNT + OUTPUT_COUNT)?;
        let tables = DeviceTables::new(&gpu, &staging.lock().stream, evaluator, tables)?;
        Ok(Self {
            query: module.get_kernel(c"query")?,
            advance: module.get_kernel(c"advance")?,
            tables,
            staging,
            gpu,
        })
    }

    /// The kernel for `request`, and its argument for `count` cells, with every field absent.
    fn prepare_call<M>(&self, request: &Request<M>, count: usize) -> (&Kernel<WaveCall>, WaveCall) {
        let call = WaveCall {
            tables: self.tables.tables,
            count: count as i64,
            time_step: request.time_step.unwrap_or(0.0),
            inputs: [Field::ABSENT; INPUT_COUNT],
            outputs: [Field::ABSENT; OUTPUT_COUNT],
            flags: Pointer::from_address(0),
            flag_stride: 1,
        };
        (if request.time_step.is_some() { &self.advance } else { &self.query }, call)
    }

    /// Queues a request on arrays in device memory.
    ///
    /// # Safety
    /// The stream must be of this device's primary context, and the arrays valid until it has run.
    unsafe fn enqueue_kernel(&self, request: &Request<Device>, stream: RawStream) -> Result<()> {
        let (kernel, mut call) = self.prepare_call(request, request.count);
        let inputs = request.inputs.iter().copied();
        let outputs = request.outputs.iter().map(|(name, view)| (*name, view.as_ref().map(ViewMut::view)));
        for ((name, view), field) in
            inputs.chain(outputs).zip(call.inputs.iter_mut().chain(&mut call.outputs))
        {
            if let Some(view) = view {
                check_device_array(&self.gpu, name, view, request.count)?;
                *field = Field { data: Pointer::from_address(view.address()), stride: view.stride() as i64 };
            }
        }
        if let Some(flags) = &request.flags {
            check_device_array(&self.gpu, "flags", flags.view(), request.count)?;
            call.flags = Pointer::from_address(flags.view().address());
            call.flag_stride = flags.view().stride() as i64;
        }
        // SAFETY: the arrays are accessible, and the caller guarantees `stream` and their lifetime.
        unsafe { kernel.launch(stream, request.count.div_ceil(THREADS), 0, &call) }
    }

    /// Runs a request on arrays in host memory, through the staging buffers.
    fn run_staged(&self, request: &mut Request<Host>) -> Result<()> {
        let StagingBuffers { stream, values, device_values, flags, device_flags } = &mut *self.staging.lock();
        let state_count = if request.time_step.is_some() { STATE_COUNT } else { 0 };
        for start in (0..request.count).step_by(TRANSFER_CELL_COUNT) {
            let count = TRANSFER_CELL_COUNT.min(request.count - start);
            let (kernel, mut call) = self.prepare_call(request, count);
            // The fields are contiguous (inputs, states, outputs), so each direction needs one copy.
            let mut total_length = 0;
            let mut allocate_field = |field: &mut Field| {
                *field = Field { data: device_values.get_range_pointer(total_length, count), stride: 1 };
                total_length += count;
                total_length - count..total_length
            };
            let mut input_length = 0;
            for ((_, view), field) in request.inputs.iter().zip(&mut call.inputs) {
                if let Some(view) = view {
                    view.read(start, &mut values[allocate_field(field)]);
                    input_length += count;
                }
            }
            let first_output = input_length;
            for (index, ((_, view), field)) in request.outputs.iter().zip(&mut call.outputs).enumerate() {
                if let Some(view) = view {
                    let range = allocate_field(field);
                    if index < state_count {
                        view.view().read(start, &mut values[range]);
                        input_length += count;
                    }
                }
            }
            if request.flags.is_some() {
                call.flags = device_flags.as_pointer();
            }

            device_values.write(stream, 0, &values[..input_length])?;
            // SAFETY: every field is a range of the staging buffers, which outlive the synchronisation in `read`.
            unsafe { kernel.launch(stream.as_raw(), count.div_ceil(THREADS), 0, &call) }?;
            let results = &mut values[first_output..total_length];
            device_values.read(stream, first_output, results)?;
            for (view, results) in
                request.outputs.iter_mut().flat_map(|(_, view)| view).zip(results.chunks(count))
            {
                view.write(start, results);
            }
            if let Some(view) = &mut request.flags {
                device_flags.read(stream, 0, &mut flags[..count])?;
                view.write(start, &flags[..count]);
            }
        }
        Ok(())
    }
}
