// The few calls of the CUDA runtime that the example, the test and the benchmark make, over the
// driver. With it they build without a toolkit, and run on a real driver or the simulated one.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <stdexcept>

using cudaError_t = int;
using cudaStream_t = struct CUstream_st *;
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
inline constexpr cudaError_t cudaSuccess = 0;
inline constexpr unsigned cudaStreamNonBlocking = 1;

namespace driver {

template <class... Arguments> int call(const char *name, Arguments... arguments) {
  static void *const preferred = dlopen("libcuda.so", RTLD_NOW);
  static void *const library = preferred != nullptr ? preferred : dlopen("libcuda.so.1", RTLD_NOW);
  void *function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw std::runtime_error("cannot load the CUDA driver");
  }
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// Like the runtime, this makes device 0's primary context current on its first call.
inline int initialise() {
  static const int status = [] {
    void *context = nullptr;
    int result = call("cuInit", 0U);
    result = result != 0 ? result : call("cuDevicePrimaryCtxRetain", &context, 0);
    return result != 0 ? result : call("cuCtxPushCurrent_v2", context);
  }();
  return status;
}

template <class... Arguments> int call_in_context(const char *name, Arguments... arguments) {
  return initialise() != 0 ? initialise() : call(name, arguments...);
}

} // namespace driver

template <class T> cudaError_t cudaMalloc(T **address, std::size_t bytes) {
  return driver::call_in_context("cuMemAlloc_v2", address, bytes);
}

inline cudaError_t cudaFree(void *address) { return driver::call_in_context("cuMemFree_v2", address); }

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, std::size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  return driver::call_in_context(kind == cudaMemcpyHostToDevice ? "cuMemcpyHtoDAsync_v2" : "cuMemcpyDtoHAsync_v2", to,
                                 from, bytes, stream);
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return driver::call_in_context("cuStreamCreate", stream, flags);
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return driver::call_in_context("cuStreamSynchronize", stream);
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return driver::call_in_context("cuStreamDestroy_v2", stream);
}

inline const char *cudaGetErrorString(cudaError_t status) {
  const char *text = nullptr;
  return driver::call("cuGetErrorString", status, &text) == 0 ? text : "unknown error";
}
