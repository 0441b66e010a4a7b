// A model's calls on arrays in device memory. Include <landau.hpp>. It needs no CUDA header.
#ifndef LANDAU_CUDA_HPP
#define LANDAU_CUDA_HPP

#include "model.hpp"

/// These need a model on the "cuda" engine. Each queues one kernel in `stream`, a cudaStream_t, and
/// returns, with no copy, allocation or wait. The arrays must stay valid until the stream has run it.
namespace landau::cuda {

/// Model::damping.
inline void damping(const Model &model, std::size_t count, const Cells &cells, const DampingArrays &out,
                    void *stream = nullptr) {
  const auto c_cells = detail::to_c(cells, count);
  const auto c_out = detail::to_c(out, count);
  detail::check_status(bridge::query_damping_on_device(model.handle(), count, &c_cells, &c_out, stream));
}

/// Model::advance.
inline void advance(const Model &model, std::size_t count, double time_step, const StepCells &cells,
                    const WaveStates &states, const StepArrays &out, void *stream = nullptr) {
  const auto c_cells = detail::to_c(cells, count);
  const auto c_states = detail::to_c(states, count);
  const auto c_out = detail::to_c(out, count);
  detail::check_status(
      bridge::advance_on_device(model.handle(), count, time_step, &c_cells, &c_states, &c_out, stream));
}

/// Model::predict, for a model over temperature. A temperature or a time outside its range gives NaN.
inline void predict(const Model &model, std::size_t case_count, const double *temperatures, std::size_t time_count,
                    const double *times, double *field_energy, void *stream = nullptr) {
  detail::check_status(
      bridge::predict_on_device(model.handle(), case_count, temperatures, time_count, times, field_energy, stream));
}

} // namespace landau::cuda

#endif
