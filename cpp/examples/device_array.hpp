// A stream and an array on the GPU, in place of a host code's own.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>
#include <vector>

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
  }
}

class Stream {
public:
  Stream() { check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking)); }
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream() { cudaStreamDestroy(handle_); }

  cudaStream_t get() const { return handle_; }
  void wait() const { check_cuda(cudaStreamSynchronize(handle_)); }

private:
  cudaStream_t handle_ = nullptr;
};

template <class T> class DeviceArray {
public:
  DeviceArray(const std::vector<T> &values, const Stream &stream) : size_(values.size()), stream_(stream) {
    check_cuda(cudaMalloc(&data_, size_ * sizeof(T)));
    check_cuda(cudaMemcpyAsync(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice, stream.get()));
  }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() {
    cudaStreamSynchronize(stream_.get());
    cudaFree(data_);
  }

  T *data() const { return data_; }

  /// Waits for the stream, and copies the array to the host.
  std::vector<T> read() const {
    std::vector<T> values(size_);
    check_cuda(cudaMemcpyAsync(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost, stream_.get()));
    stream_.wait();
    return values;
  }

private:
  T *data_ = nullptr;
  std::size_t size_;
  const Stream &stream_;
};
