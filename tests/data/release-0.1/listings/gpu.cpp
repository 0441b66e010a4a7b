#include <cstdio>
#include <vector>

#include <landau.hpp>

int main() {
  const std::size_t count = 0;
  const double *state = nullptr, *k = nullptr, *amplitude = nullptr, *age = nullptr;
  double *gamma = nullptr;
  void *stream = nullptr;
  // The listing starts here.
  landau::Options options;
  options.engine = "cuda";
  const landau::Model model("damping", options);
  // state, k, amplitude, age and gamma are device pointers; stream is a cudaStream_t.
  landau::cuda::damping(model, count, {{state, 2}, {state + 1, 2}, {k, 0}, amplitude, age}, {gamma}, stream);
  // The listing ends here.
}
