// The tensor closure: the heat flux of linear kinetic theory for a ten-moment code. Include <landau.hpp>.
//
// It steps the host's conserved moments in place, in any consistent units. The host owns the state, a
// plain array that starts at zero. docs/tensor-closure.md has the equations.
#ifndef LANDAU_TENSOR_CLOSURE_HPP
#define LANDAU_TENSOR_CLOSURE_HPP

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "closure_arguments.hpp"
#include "model.hpp"

namespace landau {

/// How to create a tensor closure.
struct TensorOptions {
  /// The cell counts of the whole grid along one to three axes, without ghost cells.
  std::vector<std::size_t> shape{};
  /// The length of the whole grid along each axis.
  std::vector<double> lengths{};
  /// "periodic" or "wall": one for all axes, or one for each.
  std::vector<std::string> boundaries{"periodic"};
  /// The only direction in which heat flows, or zeros for no guide field.
  std::array<double, 3> guide_field{};
  /// The maximum number of tasks that `advance` submits to a `ParallelFor`.
  std::size_t task_count = 1;
  /// Whether x varies fastest in memory.
  bool is_column_major = false;
};

/// A host's cells, each with rho, rho u, then P + rho u u as xx, xy, xz, yy, yz, zz.
class Moments {
public:
  /// `first` is the density of the first interior cell, and `shape` has 1 for an unused axis. `strides` count
  /// elements along x, y, z and the components, and may be negative.
  Moments(double *first, const std::array<std::size_t, 3> &shape, const std::array<std::ptrdiff_t, 4> &strides)
      : view_{first, {shape[0], shape[1], shape[2]}, {strides[0], strides[1], strides[2], strides[3]}} {}

  /// The view for the functions of landau.h.
  const landau_moments *handle() const { return &view_; }

private:
  landau_moments view_;
};

/// `parallel_for(task_count, task)` calls `task(index)` for each index below `task_count`, on any threads, and
/// returns or throws only when no task is running. If it throws, `advance` completes the step and then rethrows.
using ParallelFor = std::function<void(std::size_t, const std::function<void(std::size_t)> &)>;

/// The ranks that share one grid.
struct TensorRanks {
  int rank_count = 1;
  /// Required if `rank_count` exceeds 1.
  AllGather all_gather{};
};

/// What the three per-mode calls of one step pass to each other.
using TensorStep = landau_tensor_step;

/// A closure for one grid. Copies share it, and their `advance` calls run one at a time. Any number of species may
/// use it, each with its own state. A call that rejects its arguments throws on every rank, and writes nothing.
class TensorClosure {
public:
  explicit TensorClosure(const TensorOptions &options)
      : handle_(detail::create_handle(bridge::tensor_closure_free, bridge::tensor_closure_create_abi,
                                      std::uint32_t{LANDAU_ABI}, detail::get_address(convert_options(options)))),
        is_column_major_(options.is_column_major) {
    for (std::size_t axis = 0; axis < options.shape.size(); axis++) {
      shape_[axis] = options.shape[axis];
    }
  }

  /// A closure with the same boundary on every axis, and no guide field.
  TensorClosure(const std::vector<std::size_t> &shape, const std::vector<double> &lengths,
                const std::string &boundary = "periodic")
      : TensorClosure(TensorOptions{shape, lengths, {boundary}}) {}

  // Without move operations, a closure that was moved from is still usable.
  TensorClosure(const TensorClosure &) = default;
  TensorClosure &operator=(const TensorClosure &) = default;

  /// The number of values in the state of the whole grid.
  std::size_t get_state_length() const { return bridge::tensor_closure_get_state_length(handle()); }

  /// The state of a plasma with no heat flux, which is all zeros.
  std::vector<double> create_state() const { return std::vector<double>(get_state_length()); }

  /// Steps the last six moments and `state` in place by any `dt` >= 0, and returns the `TENSOR_` flags.
  std::uint32_t advance(double dt, const Moments &moments, Span<double> state,
                        const ParallelFor &parallel_for = {}) const {
    detail::Callback<ParallelFor> callback(parallel_for);
    const landau_thread_pool thread_pool{parallel_for ? call_parallel_for : nullptr, &callback};
    std::uint32_t flags = 0;
    callback.check_result(
        bridge::tensor_closure_advance(handle(), dt, moments.handle(), state.data, state.size, &thread_pool, &flags));
    return flags;
  }

  /// `advance` on ten consecutive values for each cell, with no ghost cells. Cells are in C order unless
  /// `is_column_major` is set.
  std::uint32_t advance(double dt, Span<double> moments, Span<double> state,
                        const ParallelFor &parallel_for = {}) const {
    std::array<std::ptrdiff_t, 4> strides{0, 0, 0, 1};
    std::size_t length = 10;
    for (std::size_t position = 0; position < 3; position++) {
      const std::size_t axis = is_column_major_ ? position : 2 - position;
      strides[axis] = static_cast<std::ptrdiff_t>(length);
      length *= shape_[axis];
    }
    detail::check_status(bridge::check_size("moments", moments.size, length));
    return advance(dt, Moments(moments.data, shape_, strides), state, parallel_for);
  }

  /// The number of values in the state of `mode_count` modes, for `advance_modes`.
  std::size_t get_mode_state_length(std::size_t mode_count) const {
    return bridge::tensor_closure_get_mode_state_length(handle(), mode_count);
  }

  /// Writes the six `fields` of each of this rank's cells, which the host transforms. It is collective.
  TensorStep begin_step(double dt, const Moments &moments, Span<double> fields, const TensorRanks &ranks = {}) const {
    detail::Callback<AllGather> callback(ranks.all_gather);
    const landau_tensor_ranks c_ranks{ranks.rank_count, detail::create_communicator(callback)};
    TensorStep step{};
    callback.check_result(
        bridge::tensor_closure_begin_step(handle(), dt, moments.handle(), fields.data, fields.size, &c_ranks, &step));
    return step;
  }

  /// Steps this rank's modes. Each has three `mode_indices`, and six complex values in `spectra`.
  void advance_modes(TensorStep &step, Span<const std::int64_t> mode_indices, Span<double> spectra,
                     Span<double> state) const {
    if (mode_indices.size % 3 != 0) {
      throw Error("`mode_indices` has " + std::to_string(mode_indices.size) + " values; expected a multiple of 3");
    }
    detail::check_status(bridge::tensor_closure_advance_modes(handle(), &step, mode_indices.size / 3, mode_indices.data,
                                                              spectra.data, spectra.size, state.data, state.size));
  }

  /// Applies `fields`, the unnormalised inverse transform, and returns the whole grid's flags. It is collective.
  std::uint32_t finish_step(const TensorStep &step, Span<double> fields, const Moments &moments,
                            const TensorRanks &ranks = {}) const {
    detail::Callback<AllGather> callback(ranks.all_gather);
    const landau_tensor_ranks c_ranks{ranks.rank_count, detail::create_communicator(callback)};
    std::uint32_t flags = 0;
    callback.check_result(bridge::tensor_closure_finish_step(handle(), &step, fields.data, fields.size,
                                                             moments.handle(), &c_ranks, &flags));
    return flags;
  }

  /// The state of the grid or of a rank's modes as bytes, with a format version, the options and a checksum.
  std::vector<std::uint8_t> save_state(Span<const double> state) const {
    std::vector<std::uint8_t> bytes(bridge::tensor_closure_get_saved_size(handle(), state.size));
    detail::check_status(
        bridge::tensor_closure_save_state(handle(), state.data, state.size, bytes.data(), bytes.size()));
    return bytes;
  }

  /// Restores `state`, unless `bytes` is corrupt or was saved by a closure with other options.
  void load_state(Span<const std::uint8_t> bytes, Span<double> state) const {
    detail::check_status(bridge::tensor_closure_load_state(handle(), bytes.data, bytes.size, state.data, state.size));
  }

  /// The closure for the functions of landau.h. This object owns it.
  const landau_tensor_closure *handle() const { return handle_.get(); }

private:
  static landau_tensor_closure_options convert_options(const TensorOptions &options) {
    const std::size_t axis_count = options.shape.size();
    if (axis_count < 1 || axis_count > 3) {
      throw Error("`shape` has " + std::to_string(axis_count) + " values; expected 1 to 3");
    }
    const bool has_one_boundary = options.boundaries.size() == 1;
    detail::check_status(bridge::check_size("lengths", options.lengths.size(), axis_count));
    detail::check_status(
        bridge::check_size("boundaries", options.boundaries.size(), has_one_boundary ? 1 : axis_count));
    const auto [x, y, z] = options.guide_field;
    landau_tensor_closure_options converted{
        axis_count, {}, {}, {}, {x, y, z}, options.task_count, options.is_column_major ? 1 : 0};
    for (std::size_t axis = 0; axis < axis_count; axis++) {
      converted.shape[axis] = options.shape[axis];
      converted.lengths[axis] = options.lengths[axis];
      converted.boundaries[axis] = detail::to_c(options.boundaries[has_one_boundary ? 0 : axis], "boundaries");
    }
    return converted;
  }

  static void call_parallel_for(std::size_t task_count, landau_task task, void *task_context, void *context) {
    static_cast<detail::Callback<ParallelFor> *>(context)->try_call(
        task_count, [task, task_context](std::size_t task_index) { task(task_index, task_context); });
  }

  std::shared_ptr<landau_tensor_closure> handle_;
  std::array<std::size_t, 3> shape_{1, 1, 1};
  bool is_column_major_;
};

} // namespace landau

#endif
