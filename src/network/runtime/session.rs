//! A safe wrapper of ONNX Runtime's sessions, for graphs with the inputs `branch` and `trunk`.

use std::ffi::{CString, c_char};
use std::ptr::{null, null_mut};

use ndarray::ArrayView2;
use ort::sys::{
    GraphOptimizationLevel, ONNXTensorElementDataType, OrtAllocatorType, OrtApi, OrtLoggingLevel, OrtMemType,
    OrtSession, OrtSessionOptions, OrtValue,
};

use super::library::{Environment, Instance};
use super::scope::CallScope;
use super::status::{Failure, call};
use crate::Result;
use crate::error::require;

const FLOAT: ONNXTensorElementDataType = ONNXTensorElementDataType::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;

/// An object of the C API, which is released on drop.
struct Owned<T> {
    pointer: *mut T,
    release: unsafe extern "system" fn(*mut T),
}

impl<T> Owned<T> {
    /// Null, until a call writes to `pointer`.
    fn new(release: unsafe extern "system" fn(*mut T)) -> Self {
        Self { pointer: null_mut(), release }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        let _scope = CallScope::enter();
        // SAFETY: the pointer is owned, or null, which every release function accepts.
        unsafe { (self.release)(self.pointer) };
    }
}

/// C strings, and the array of their addresses.
struct CStringArray {
    _strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStringArray {
    fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> Self {
        let convert = |string| CString::new(string).expect("the engine's names hold no NUL");
        let strings: Vec<CString> = strings.into_iter().map(convert).collect();
        Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings }
    }
}

/// How far ONNX Runtime may rewrite a graph.
#[derive(Clone, Copy)]
pub(crate) enum Optimisation {
    /// No fused operators, most of which lack f64 kernels. It is for graphs from other frameworks.
    Basic,
    /// Every rewrite.
    Full,
}

/// The options of a session that logs nothing and starts no thread.
pub(crate) struct SessionBuilder {
    environment: Environment,
    options: Owned<OrtSessionOptions>,
    _scope: Option<CallScope>,
}

impl SessionBuilder {
    /// For a session on the CPU.
    pub fn for_cpu() -> Result<Self> {
        Self::new(Instance::Private)
    }

    /// For a session to which an execution provider will be appended.
    pub fn for_providers() -> Result<Self> {
        Self::new(Instance::Shared)
    }

    fn new(instance: Instance) -> Result<Self> {
        let scope = CallScope::enter();
        let environment = Environment::get(instance)?;
        let api = environment.api;
        let mut options = Owned::new(api.ReleaseSessionOptions);
        let log_level = OrtLoggingLevel::ORT_LOGGING_LEVEL_FATAL as i32;
        // SAFETY: `options` is valid once the first call succeeds.
        unsafe {
            call!(api, CreateSessionOptions(&mut options.pointer))?;
            call!(api, SetIntraOpNumThreads(options.pointer, 1))?;
            call!(api, SetInterOpNumThreads(options.pointer, 1))?;
            call!(api, SetSessionLogSeverityLevel(options.pointer, log_level))?;
        }
        Ok(Self { environment, options, _scope: scope })
    }

    /// Appends the CUDA provider, with these keys and values as its options.
    pub fn append_cuda_provider(&self, settings: &[(&str, &str)]) -> Result<(), Failure> {
        let api = self.environment.api;
        let keys = CStringArray::new(settings.iter().map(|&(key, _)| key));
        let values = CStringArray::new(settings.iter().map(|&(_, value)| value));
        let (keys, values) = (keys.pointers.as_ptr(), values.pointers.as_ptr());
        let mut provider = Owned::new(api.ReleaseCUDAProviderOptions);
        // SAFETY: both arrays hold `settings.len()` C strings, and the last call copies `provider`.
        unsafe {
            call!(api, CreateCUDAProviderOptions(&mut provider.pointer))?;
            call!(api, UpdateCUDAProviderOptions(provider.pointer, keys, values, settings.len()))?;
            call!(api, SessionOptionsAppendExecutionProvider_CUDA_V2(self.options.pointer, provider.pointer))
        }
    }

    /// Creates the session for the ONNX file in `bytes`.
    pub fn load_model(self, bytes: &[u8], optimisation: Optimisation) -> Result<Session, Failure> {
        let Environment { api, handle: environment } = self.environment;
        let options = self.options.pointer;
        let level = match optimisation {
            Optimisation::Basic => GraphOptimizationLevel::ORT_ENABLE_BASIC,
            Optimisation::Full => GraphOptimizationLevel::ORT_ENABLE_ALL,
        };
        let mut handle = Owned::new(api.ReleaseSession);
        let data = bytes.as_ptr().cast();
        // SAFETY: the session keeps no reference to `bytes` or to the options.
        unsafe {
            call!(api, SetSessionGraphOptimizationLevel(options, level))?;
            call!(api, CreateSessionFromArray(environment, data, bytes.len(), options, &mut handle.pointer))?;
        }
        Ok(Session { api, handle })
    }
}

/// An output of a graph.
pub(crate) struct Tensor {
    #[cfg_attr(not(feature = "tools"), expect(dead_code, reason = "only `import` reads it"))]
    pub shape: Vec<i64>,
    /// In row-major order.
    pub values: Vec<f32>,
}

/// A loaded graph.
pub(crate) struct Session {
    api: &'static OrtApi,
    handle: Owned<OrtSession>,
}

// SAFETY: a session belongs to no thread.
unsafe impl Send for Session {}
// SAFETY: ONNX Runtime allows concurrent calls of `Run` on one session.
unsafe impl Sync for Session {}

impl Session {
    /// Runs the graph on its inputs `branch` and `trunk`, and returns the f32 outputs of these names.
    pub fn run(&self, inputs: [ArrayView2<f32>; 2], output_names: &[&str]) -> Result<Vec<Tensor>> {
        let _scope = CallScope::enter();
        let api = self.api;
        let inputs = inputs.each_ref().map(|input| input.as_standard_layout());
        let input_names = [c"branch".as_ptr(), c"trunk".as_ptr()];
        let output_names = CStringArray::new(output_names.iter().copied());
        let mut memory = Owned::new(api.ReleaseMemoryInfo);
        let mut values = [(); 2].map(|()| Owned::new(api.ReleaseValue));
        let mut outputs = vec![null_mut(); output_names.pointers.len()];
        // SAFETY: `inputs` is contiguous, outlives `values` and is only read. Each array has its stated length.
        let result = unsafe {
            let allocator = OrtAllocatorType::OrtDeviceAllocator;
            let memory_type = OrtMemType::OrtMemTypeDefault;
            call!(api, CreateCpuMemoryInfo(allocator, memory_type, &mut memory.pointer))?;
            for (input, value) in inputs.iter().zip(&mut values) {
                let shape = [input.nrows() as i64, input.ncols() as i64];
                let data = input.as_ptr().cast_mut().cast();
                let byte_count = input.len() * size_of::<f32>();
                call!(
                    api,
                    CreateTensorWithDataAsOrtValue(
                        memory.pointer,
                        data,
                        byte_count,
                        shape.as_ptr(),
                        shape.len(),
                        FLOAT,
                        &mut value.pointer,
                    )
                )?;
            }
            let value_pointers = values.each_ref().map(|value| value.pointer.cast_const());
            call!(
                api,
                Run(
                    self.handle.pointer,
                    null(),
                    input_names.as_ptr(),
                    value_pointers.as_ptr(),
                    value_pointers.len(),
                    output_names.pointers.as_ptr(),
                    outputs.len(),
                    outputs.as_mut_ptr(),
                )
            )
        };
        let outputs: Vec<_> =
            outputs.into_iter().map(|pointer| Owned { pointer, release: api.ReleaseValue }).collect();
        result?;
        outputs.iter().map(|output| self.copy_tensor(output)).collect()
    }

    fn copy_tensor(&self, value: &Owned<OrtValue>) -> Result<Tensor> {
        let api = self.api;
        let mut info = Owned::new(api.ReleaseTensorTypeAndShapeInfo);
        let mut element_type = FLOAT;
        let mut rank = 0;
        let mut count = 0;
        let mut data = null_mut();
        // SAFETY: `value` is an output in CPU memory, and its type and size are checked before it is read.
        unsafe {
            call!(api, GetTensorTypeAndShape(value.pointer, &mut info.pointer))?;
            call!(api, GetTensorElementType(info.pointer, &mut element_type))?;
            require!(element_type == FLOAT, Model, "an output has the type {element_type:?}, not f32");
            call!(api, GetDimensionsCount(info.pointer, &mut rank))?;
            let mut shape = vec![0; rank];
            call!(api, GetDimensions(info.pointer, shape.as_mut_ptr(), rank))?;
            call!(api, GetTensorShapeElementCount(info.pointer, &mut count))?;
            call!(api, GetTensorMutableData(value.pointer, &mut data))?;
            let values = if count == 0 { &[] } else { std::slice::from_raw_parts(data.cast::<f32>(), count) };
            Ok(Tensor { shape, values: values.into() })
        }
    }
}
