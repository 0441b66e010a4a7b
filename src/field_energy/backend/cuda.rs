//! `predict` of a model over T. Its branch runs on the device too, so a call is one launch.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::FieldEnergyBackend;
use super::table::CurveTable;
use crate::cuda::spline::{Nodes, create_spline_source};
use crate::cuda::staging::{Staging, StagingBuffers, TRANSFER_CELL_COUNT};
use crate::cuda::validation::check_device_array;
use crate::cuda::{Buffer, Gpu, Kernel, Module, Pointer, RawStream, shared_struct};
use crate::error::require;
use crate::field_energy::Case;
use crate::field_energy::temperature_model::get_max_time;
use crate::network::{Activation, Layer, ModelFile, TemperatureFamily, Warp};
use crate::{DeviceStrided, DeviceStridedMut, Result};

/// The times that one block fills, which share the cost of its run of the branch.
const TIMES_PER_BLOCK: usize = 4096;
/// The size of the staging buffers, in arrays of [`TRANSFER_CELL_COUNT`] values.
const STAGED_FIELD_COUNT: usize = 12;

shared_struct! {
    /// A [`Layer`].
    struct DeviceLayer {
        input_count: i32,
        output_count: i32,
        activation: i32,
        weights: Pointer<f32>,
    }

    struct CurveCall {
        layers: Pointer<DeviceLayer>,
        temperatures: Pointer<f64>,
        times: Pointer<f64>,
        field_energy: Pointer<f64>,
        time_count: i64,
        /// The number of thread blocks for each curve.
        blocks_per_curve: i64,
    }
}

pub fn open(
    file: &ModelFile,
    family: &TemperatureFamily,
    device: usize,
) -> Result<Box<dyn FieldEnergyBackend>> {
    let gpu = Gpu::open(device)?;
    Ok(Box::new(DeviceCurves::new(gpu, family, &CurveTable::new(file, family)?)?))
}

/// A model over T on a GPU.
struct DeviceCurves {
    gpu: Arc<Gpu>,
    // The kernel is dropped before the weights, and waits for any work that is still queued.
    kernel: Kernel<CurveCall>,
    shared_bytes: usize,
    layers: Buffer<DeviceLayer>,
    _weights: Vec<Buffer<f32>>,
    staging: Staging,
}

impl DeviceCurves {
    fn new(gpu: Arc<Gpu>, family: &TemperatureFamily, table: &CurveTable) -> Result<Self> {
        let mut trunk = Array2::zeros((table.trunk.nrows() + 1, table.trunk.ncols()));
        trunk.slice_mut(s![..-1, ..]).assign(&table.trunk);
        let layers = [&table.branch.layers[..], &[table.head.branch.clone(), Layer::linear(trunk)]].concat();
        let max_width = layers.iter().map(Layer::output_count).fold(1, usize::max);
        let shared_bytes = 2 * max_width * size_of::<f32>();
        require!(
            shared_bytes <= gpu.shared_bytes,
            Limit,
            "the model's table needs {shared_bytes} bytes, over this GPU's limit of {} bytes of shared memory: use the `table` engine",
            gpu.shared_bytes
        );
        let source = create_spline_source()
            .define::<DeviceLayer>()
            .define::<CurveCall>()
            .constant("TEMPERATURES", family.temperature)
            .constant("MAX_TIME", get_max_time(family))
            .constant("TIME_NODES", Nodes::from(table.nodes))
            .constant("LAYER_COUNT", layers.len() as i32)
            .constant("MAX_WIDTH", max_width as i32)
            .constant("WARP_IS_SQRT", i32::from(table.branch.warps == [Warp::Sqrt]))
            .constant("WARP_IS_LOG", i32::from(table.branch.warps == [Warp::Log]))
            .constant("TANH", Activation::Tanh as i32)
            .constant("SILU", Activation::Silu as i32)
            .constant("SIN", Activation::Sin as i32)
            .code(include_str!("curves.cu"));
        let kernel = Module::new(&gpu, &source)?.get_kernel(c"predict_curves")?;
        let staging = Staging::new(&gpu, STAGED_FIELD_COUNT)?;

        let buffers = staging.lock();
        let mut weights = Vec::new();
        let mut device_layers = Vec::new();
        for layer in &layers {
            let buffer = Buffer::from_slice(
                &gpu,
                &buffers.stream,
                &layer.weights.iter().copied().collect::<Vec<_>>(),
            )?;
            let [input_count, output_count] =
                [layer.input_count(), layer.output_count()].map(|count| count as i32);
            device_layers.push(DeviceLayer {
                input_count,
                output_count,
                activation: layer.activation as i32,
                weights: buffer.as_pointer(),
            });
            weights.push(buffer);
        }
        let layers = Buffer::from_slice(&gpu, &buffers.stream, &device_layers)?;
        drop(buffers);
        Ok(Self { gpu, kernel, shared_bytes, layers, _weights: weights, staging })
    }

    /// # Safety
    /// As for [`Kernel::launch`], with arrays of `case_count`, of `time_count` and of their product.
    unsafe fn launch_kernel(
        &self,
        stream: RawStream,
        (case_count, time_count): (usize, usize),
        [temperatures, times, field_energy]: [Pointer<f64>; 3],
    ) -> Result<()> {
        let layers = self.layers.as_pointer();
        let blocks_per_curve = time_count.div_ceil(TIMES_PER_BLOCK);
        let call = CurveCall {
            layers,
            temperatures,
            times,
            field_energy,
            time_count: time_count as i64,
            blocks_per_curve: blocks_per_curve as i64,
        };
        // SAFETY: the caller guarantees `stream` and the sizes and lifetime of the arrays.
        unsafe { self.kernel.launch(stream, case_count * blocks_per_curve, self.shared_bytes, &call) }
    }
}

impl FieldEnergyBackend for DeviceCurves {
    unsafe fn predict_on_device(
        &self,
        temperatures: DeviceStrided,
        times: DeviceStrided,
        out: &mut DeviceStridedMut,
        stream: RawStream,
    ) -> Result<()> {
        let shape = (temperatures.count().unwrap_or(1), times.count().unwrap_or(1));
        out.expect_count(shape.0.saturating_mul(shape.1), "field_energy")?;
        let views = [("temperatures", temperatures), ("times", times), ("field_energy", out.view())];
        for (name, view) in views {
            let count = view.count().unwrap_or(1);
            require!(count <= 1 || view.stride() == 1, Input, "`{name}` must have stride 1");
            check_device_array(&self.gpu, name, view, count)?;
        }
        // SAFETY: the arrays' sizes were checked above, and the caller guarantees `stream` and their lifetime.
        unsafe {
            self.launch_kernel(stream, shape, views.map(|(_, view)| Pointer::from_address(view.address())))
        }
    }

    fn predict(&self, cases: &[Case], times: &[f64], mut out: ArrayViewMut2<f64>) -> Result<()> {
        let StagingBuffers { stream, values, device_values, .. } = &mut *self.staging.lock();
        for (times, mut out) in
            times.chunks(TRANSFER_CELL_COUNT).zip(out.axis_chunks_iter_mut(Axis(1), TRANSFER_CELL_COUNT))
        {
            let max_case_count = (values.len() - times.len()) / (times.len() + 1);
            for (cases, mut out) in
                cases.chunks(max_case_count).zip(out.axis_chunks_iter_mut(Axis(0), max_case_count))
            {
                let shape = out.dim();
                let input_length = cases.len() + times.len();
                values.iter_mut().zip(cases).for_each(|(value, case)| *value = case.temperature);
                values[shape.0..input_length].copy_from_slice(times);
                device_values.write(stream, 0, &values[..input_length])?;
                let arrays = [(0, shape.0), (shape.0, shape.1), (input_length, out.len())];
                // SAFETY: the arrays are ranges of `device_values`, which outlives the synchronisation in `read`.
                unsafe {
                    self.launch_kernel(
                        stream.as_raw(),
                        shape,
                        arrays.map(|(start, len)| device_values.get_range_pointer(start, len)),
                    )
                }?;
                let results = &mut values[..out.len()];
                device_values.read(stream, input_length, results)?;
                out.assign(
                    &ArrayView2::from_shape(shape, results).expect("`results` has the length of `out`"),
                );
            }
        }
        Ok(())
    }
}
