//! The foreign interfaces. Each call is one `extern "C"` function, whose body only converts arguments.
//!
//! `make header` generates `landau.h`, the cxx bridge, the C++ records, `landau.f90` and `docs/api.md`
//! from this directory, with `support/bindgen`. It reads:
//!
//! | source | becomes |
//! | --- | --- |
//! | `extern "C" fn landau_NAME` | a C function, `landau::bridge::NAME` and, where it can, a Fortran procedure |
//! | `extern "C" fn landau_NAME_abi(abi, ...)` | also an inline `landau_NAME(...)` that passes `LANDAU_ABI` |
//! | `struct landau_NAME`, without `repr(C)` | an opaque handle |
//! | `#[repr(C)] struct landau_NAME` | a C struct; with `@cpp Name`, a C++ record too |
//! | `type landau_NAME = Struct` | a C struct, and a C++ record with the Rust name |
//! | a public constant in any module named `flags` | a constant in each language; a `u32` one has the parent module's name as a prefix |
//! | `*.f90` | the Fortran procedures that cannot be generated |
//!
//! Doc comments carry tags. `@param[in]`, `@param[out]` or `@param[in,out]` is required for each
//! parameter, and `@return` for any result but a status. `@cpp` names a function's C++ counterpart,
//! `@fortran_order` fixes the order of its optional Fortran arguments, `@default FIELD VALUE` sets a
//! field's default, and `@cpp_method` declares a member function.
//!
//! # Safety
//! Every function requires each pointer to be NULL or valid for the size that its `@param` gives.

#![allow(non_camel_case_types)]

mod common;
mod device;
#[rustfmt::skip]
mod generated;
mod guard;
mod heat_flux;
mod line_closure;
mod model;
mod tensor_closure;
