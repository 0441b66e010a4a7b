// The built-ins of CUDA C, so that g++ compiles the kernels' own sources for the simulated driver.
#pragma once

#include <math.h>
#include <string.h>

extern "C" {
struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, gridDim;
extern unsigned char *shared_memory;
void __syncthreads();
}

#define __device__
#define __forceinline__ inline
#define __noinline__

template <class Argument> void invoke_kernel(void (*kernel)(Argument), void *argument) {
  kernel(*static_cast<Argument *>(argument));
}

template <class Argument> constexpr size_t get_argument_size(void (*)(Argument)) { return sizeof(Argument); }

#define KERNEL(name, argument)                                                                                         \
  static void name##_body(const argument);                                                                             \
  extern "C" void kernel_##name(void *bytes) { invoke_kernel(name##_body, bytes); }                                    \
  extern "C" const size_t size_##name = get_argument_size(name##_body);                                                \
  static void name##_body(const argument)

inline void sincospi(double x, double *sine, double *cosine) { sincos(M_PI * x, sine, cosine); }
inline void sincospif(float x, float *sine, float *cosine) { *sine = sin(M_PI * x), *cosine = cos(M_PI * x); }
inline int min(int a, int b) { return a < b ? a : b; }
inline double sinpi(double x) { return sin(M_PI * x); }

inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline double __dmul_rn(double a, double b) {
  const volatile double product = a * b;
  return product;
}
