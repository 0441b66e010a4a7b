//! NumPy's iterator, which broadcasts arrays, allocates outputs in the inputs' memory order, merges axes, and
//! buffers those that are too short to vectorise.

use std::ffi::c_int;
use std::ptr::null_mut;

use numpy::npyffi::{self, NPY_CASTING, NPY_ORDER, NpyIter};
use numpy::prelude::*;
use numpy::{PY_ARRAY_API, PyArrayDescr};
use pyo3::prelude::*;

use crate::aliasing::UntypedArray;
use crate::arguments::Object;
use crate::call::run_call;

/// The most cells in one chunk, which bounds the delay of Ctrl-C.
pub const MAX_CHUNK_LEN: usize = 1 << 16;

/// An array to iterate over, or the dtype of an output to allocate.
pub enum Operand<'a, 'py> {
    Existing(&'a UntypedArray<'py>),
    New(Bound<'py, PyArrayDescr>),
}

/// One operand's elements in a chunk.
#[derive(Clone, Copy)]
pub struct Elements {
    pub first: *mut u8,
    pub byte_stride: isize,
}

// SAFETY: this is only an address, and each access through it has its own justification.
unsafe impl Send for Elements {}

pub struct ChunkIterator<'py> {
    py: Python<'py>,
    raw: *mut NpyIter,
    operand_count: usize,
}

/// The iterator's fields that describe the current inner loop.
struct Cursor {
    raw: *mut NpyIter,
    step: unsafe extern "C" fn(*mut NpyIter) -> c_int,
    pointers: *const *mut u8,
    byte_strides: *const isize,
    len: *const isize,
}

// SAFETY: an iterator over numeric dtypes may be stepped without the GIL.
unsafe impl Send for Cursor {}

impl<'py> ChunkIterator<'py> {
    /// The shapes of `operands` must broadcast, and outputs must have the resulting shape.
    pub fn new(py: Python<'py>, operands: &[Operand<'_, 'py>]) -> PyResult<Self> {
        const FLAGS: u32 = npyffi::NPY_ITER_EXTERNAL_LOOP
            | npyffi::NPY_ITER_BUFFERED
            | npyffi::NPY_ITER_GROWINNER
            | npyffi::NPY_ITER_ZEROSIZE_OK;
        const NEW_FLAGS: u32 =
            npyffi::NPY_ITER_WRITEONLY | npyffi::NPY_ITER_ALLOCATE | npyffi::NPY_ITER_NO_SUBTYPE;
        let (mut arrays, mut dtypes, mut flags): (Vec<_>, Vec<_>, Vec<_>) = (operands.iter())
            .map(|operand| match operand {
                Operand::New(dtype) => (null_mut(), dtype.as_dtype_ptr(), NEW_FLAGS),
                Operand::Existing(UntypedArray { array, is_output, .. }) => {
                    let access =
                        if *is_output { npyffi::NPY_ITER_READWRITE } else { npyffi::NPY_ITER_READONLY };
                    (array.as_array_ptr(), null_mut(), access)
                }
            })
            .collect();
        // SAFETY: each list has one entry for each operand, and NumPy takes its own references.
        let raw = unsafe {
            PY_ARRAY_API.NpyIter_MultiNew(
                py,
                operands.len() as c_int,
                arrays.as_mut_ptr(),
                FLAGS,
                NPY_ORDER::NPY_KEEPORDER,
                NPY_CASTING::NPY_NO_CASTING,
                flags.as_mut_ptr(),
                dtypes.as_mut_ptr(),
            )
        };
        if raw.is_null() {
            Err(PyErr::fetch(py))
        } else {
            Ok(Self { py, raw, operand_count: operands.len() })
        }
    }

    /// The array of the operand `index`.
    pub fn get_array(&self, index: usize) -> Object<'py> {
        assert!(index < self.operand_count);
        // SAFETY: the iterator owns a reference to each operand's array.
        unsafe {
            let arrays = PY_ARRAY_API.NpyIter_GetOperandArray(self.py, self.raw);
            Bound::from_borrowed_ptr(self.py, (*arrays.add(index)).cast())
        }
    }

    /// Calls `visit` with the length and each operand's elements of every chunk, without the GIL if there are
    /// many cells. Empty operands give one empty chunk.
    pub fn visit_chunks(
        self,
        mut visit: impl FnMut(usize, &[Elements]) -> PyResult<()> + Send,
    ) -> PyResult<()> {
        let Self { py, raw, operand_count } = self;
        let mut elements =
            vec![Elements { first: std::ptr::dangling_mut::<f64>().cast(), byte_stride: 0 }; operand_count];
        // SAFETY: `raw` is a live iterator with an external loop.
        let (cell_count, cursor) = unsafe {
            let cursor = Cursor {
                raw,
                step: PY_ARRAY_API
                    .NpyIter_GetIterNext(py, raw, null_mut())
                    .ok_or_else(|| PyErr::fetch(py))?,
                pointers: PY_ARRAY_API.NpyIter_GetDataPtrArray(py, raw).cast(),
                byte_strides: PY_ARRAY_API.NpyIter_GetInnerStrideArray(py, raw),
                len: PY_ARRAY_API.NpyIter_GetInnerLoopSizePtr(py, raw),
            };
            (PY_ARRAY_API.NpyIter_GetIterSize(py, raw) as usize, cursor)
        };
        if cell_count == 0 {
            return visit(0, &elements);
        }
        run_call(py, cell_count, move || {
            let cursor = &cursor;
            loop {
                // SAFETY: `self` keeps the iterator alive until this call returns.
                let len = unsafe { *cursor.len } as usize;
                for start in (0..len).step_by(MAX_CHUNK_LEN) {
                    for (index, operand) in elements.iter_mut().enumerate() {
                        // SAFETY: both lists have one entry for each operand, and `start` is within the loop.
                        *operand = unsafe {
                            let byte_stride = *cursor.byte_strides.add(index);
                            let first = (*cursor.pointers.add(index)).offset(start as isize * byte_stride);
                            Elements { first, byte_stride }
                        };
                    }
                    visit(MAX_CHUNK_LEN.min(len - start), &elements)?;
                }
                // SAFETY: the iterator is alive and has not ended. The step writes its buffers back.
                if unsafe { (cursor.step)(cursor.raw) } == 0 {
                    return Ok(());
                }
            }
        })
    }
}

impl Drop for ChunkIterator<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` is live, and this thread holds the GIL.
        unsafe { PY_ARRAY_API.NpyIter_Deallocate(self.py, self.raw) };
    }
}
