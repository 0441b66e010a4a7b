// How kernels are declared. The tests define these two otherwise, to run the kernels on a CPU.
#ifndef KERNEL
#define KERNEL(name, argument)                                                                                         \
  extern "C" __global__ void __launch_bounds__(THREADS) name(const __grid_constant__ argument)
extern __shared__ __align__(16) unsigned char shared_memory[];
#endif

#define INLINE __device__ __forceinline__
