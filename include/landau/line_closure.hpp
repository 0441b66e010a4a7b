// The line closure: the heat flux of linear kinetic theory along a line. Include <landau.hpp>.
//
// It reads the mass density, velocity and pressure at cell centres, in any consistent units. The host
// owns the state, a plain array that starts at zero. docs/line-closure.md has the equations.
#ifndef LANDAU_LINE_CLOSURE_HPP
#define LANDAU_LINE_CLOSURE_HPP

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "closure_arguments.hpp"
#include "model.hpp"

namespace landau {

/// One field on a batch of lines. Strides are in elements, and may be negative, or 0 for an input.
/// An empty view omits the field.
template <class T> struct BatchView {
  T *data = nullptr;
  std::ptrdiff_t stride = 1;
  /// From one line to the next. By default the lines are consecutive.
  std::optional<std::ptrdiff_t> line_stride{};
  /// A container's size, which calls check.
  std::optional<std::size_t> size{};

  BatchView() = default;
  BatchView(T *first, std::ptrdiff_t cell_step = 1, std::optional<std::ptrdiff_t> line_step = {})
      : data(first), stride(cell_step), line_stride(line_step) {}
  template <class Container, class = detail::EnableForContainer<Container, T>>
  BatchView(Container &values) : data(values.data()), size(values.size()) {}
};

using BatchInput = BatchView<const double>;
using BatchOutput = BatchView<double>;

/// How to create a line closure.
struct LineOptions {
  /// The number of cells of a line on this rank, at least 4.
  std::size_t cell_count = 0;
  /// One width for all cells, or one for each.
  std::vector<double> cell_widths{};
  /// "periodic", "wall" or "open", at the ends of the whole line. An empty `upper_boundary` means `lower_boundary`.
  std::string lower_boundary = "periodic", upper_boundary{};
  /// Whether the line follows a magnetic field. This adds the perpendicular heat flux, and doubles the state.
  bool is_magnetized = false;
  /// Ranks hold consecutive segments of each line, in order.
  int rank = 0, rank_count = 1;
  /// A learned model. None selects the linear closure.
  std::optional<Model> model{};
};

/// The fluid at cell centres. `landau_line_closure_inputs` describes each field.
template <class Pressure> struct BasicLineInputs {
  BatchInput mass_density{}, velocity{};
  Pressure pressure{};
  /// A magnetized closure requires these two, and any other rejects them.
  Pressure perpendicular_pressure{};
  BatchInput magnetic_field{};
  /// Optional.
  BatchInput collision_rate{}, area{};
  std::size_t line_count = 1;
  /// Required if `rank_count` exceeds 1.
  AllGather all_gather{};
};

/// The inputs of `evaluate`.
using LineInputs = BasicLineInputs<BatchInput>;
/// The inputs of `advance`, which updates the pressures.
using LineStepInputs = BasicLineInputs<BatchOutput>;

/// The arrays that `evaluate` fills. Each is optional. `landau_line_closure_outputs` describes them.
struct LineOutputs {
  BatchOutput heat_flux_divergence{};
  std::optional<Span<double>> state_rate{};
  /// On the `cell_count` + 1 faces of each line.
  BatchOutput heat_flux{};
  BatchOutput perpendicular_heat_flux_divergence{}, perpendicular_heat_flux{};
};

namespace detail {

/// Converts the arguments of one collective call.
class LineCall {
public:
  LineCall(const landau_line_closure *closure, std::size_t line_count, const AllGather &all_gather)
      : closure_(closure), cell_count_(bridge::line_closure_get_cell_count(closure)), line_count_(line_count),
        all_gather_(all_gather) {}

  /// Fails on every rank unless `actual` equals `expected`.
  void check_size(const char *name, std::size_t actual, std::size_t expected) {
    if (actual != expected) {
      const landau_communicator communicator = create_communicator(all_gather_);
      bridge::line_closure_reject_call(closure_, &communicator);
      check_status(bridge::check_size(name, actual, expected));
    }
  }

  template <class T> auto convert_view(const BatchView<T> &view, const char *name, bool is_on_faces = false) {
    const std::size_t value_count = cell_count_ + (is_on_faces ? 1 : 0);
    if (view.size) {
      check_size(name, *view.size, line_count_ * value_count);
    }
    // An empty container may have a null pointer, which would omit the field.
    static double placeholder;
    using CView = std::conditional_t<std::is_const_v<T>, landau_batch_input, landau_batch_output>;
    return CView{view.size == 0U ? &placeholder : view.data, view.stride,
                 view.line_stride.value_or(view.stride * static_cast<std::ptrdiff_t>(value_count))};
  }

  template <class CInputs, class Pressure> CInputs convert_inputs(const BasicLineInputs<Pressure> &inputs) {
    return {line_count_,
            convert_view(inputs.mass_density, "mass_density"),
            convert_view(inputs.velocity, "velocity"),
            convert_view(inputs.pressure, "pressure"),
            convert_view(inputs.perpendicular_pressure, "perpendicular_pressure"),
            convert_view(inputs.magnetic_field, "magnetic_field"),
            convert_view(inputs.collision_rate, "collision_rate"),
            convert_view(inputs.area, "area"),
            create_communicator(all_gather_)};
  }

  void check_result(landau_status status) const { all_gather_.check_result(status); }

private:
  const landau_line_closure *closure_;
  std::size_t cell_count_, line_count_;
  Callback<AllGather> all_gather_;
};

} // namespace detail

/// A closure for lines of one geometry. Copies share it, and any number of threads may call it at once.
/// A call that rejects its arguments throws on every rank, and writes nothing.
class LineClosure {
public:
  explicit LineClosure(const LineOptions &options)
      : handle_(detail::create_handle(bridge::line_closure_free, bridge::line_closure_create_abi,
                                      std::uint32_t{LANDAU_ABI}, detail::get_address(convert_options(options)))) {}

  /// The linear closure on equal cells and one rank, with the same boundary at both ends.
  LineClosure(std::size_t cell_count, double cell_width, const std::string &boundary = "periodic")
      : LineClosure(LineOptions{cell_count, {cell_width}, boundary}) {}

  // Without move operations, a closure that was moved from is still usable.
  LineClosure(const LineClosure &) = default;
  LineClosure &operator=(const LineClosure &) = default;

  /// The number of cells of a line on this rank.
  std::size_t get_cell_count() const { return bridge::line_closure_get_cell_count(handle()); }

  /// The number of values in one line's state. A batch's states are consecutive.
  std::size_t get_state_length() const { return bridge::line_closure_get_state_length(handle()); }

  /// The state of `line_count` Maxwellian lines, which is all zeros.
  std::vector<double> create_state(std::size_t line_count = 1) const {
    if (line_count > std::vector<double>().max_size() / get_state_length()) {
      throw Error("`line_count` is " + std::to_string(line_count) + "; the state would exceed the address space");
    }
    return std::vector<double>(line_count * get_state_length());
  }

  /// Computes the heat flux and the state's rate, for a host's own integrator.
  LineStatus evaluate(const LineInputs &inputs, Span<const double> state, const LineOutputs &outputs) const {
    detail::LineCall call(handle(), inputs.line_count, inputs.all_gather);
    const auto c_inputs = call.convert_inputs<landau_line_closure_inputs>(inputs);
    if (outputs.state_rate) {
      call.check_size("state_rate", outputs.state_rate->size, state.size);
    }
    const landau_line_closure_outputs c_outputs{
        call.convert_view(outputs.heat_flux_divergence, "heat_flux_divergence"),
        outputs.state_rate ? outputs.state_rate->data : nullptr,
        call.convert_view(outputs.heat_flux, "heat_flux", true),
        call.convert_view(outputs.perpendicular_heat_flux_divergence, "perpendicular_heat_flux_divergence"),
        call.convert_view(outputs.perpendicular_heat_flux, "perpendicular_heat_flux", true)};
    LineStatus status;
    call.check_result(
        bridge::line_closure_evaluate(handle(), &c_inputs, state.data, state.size, &c_outputs, detail::to_c(&status)));
    return status;
  }

  /// Steps the pressures and `state` in place by any `dt` >= 0, with the density and velocity fixed.
  LineStatus advance(double dt, const LineStepInputs &inputs, Span<double> state) const {
    detail::LineCall call(handle(), inputs.line_count, inputs.all_gather);
    const auto c_inputs = call.convert_inputs<landau_line_closure_step_inputs>(inputs);
    LineStatus status;
    call.check_result(
        bridge::line_closure_advance(handle(), dt, &c_inputs, state.data, state.size, detail::to_c(&status)));
    return status;
  }

  /// The state of any number of lines as bytes, with a format version, the closure's identity and a checksum.
  std::vector<std::uint8_t> save_state(Span<const double> state) const {
    std::vector<std::uint8_t> bytes(bridge::line_closure_get_saved_size(handle(), state.size / get_state_length()));
    detail::check_status(bridge::line_closure_save_state(handle(), state.data, state.size, bytes.data(), bytes.size()));
    return bytes;
  }

  /// Restores `state`, unless `bytes` is corrupt or was saved by a closure with other options.
  void load_state(Span<const std::uint8_t> bytes, Span<double> state) const {
    detail::check_status(bridge::line_closure_load_state(handle(), bytes.data, bytes.size, state.data, state.size));
  }

  /// The closure for the functions of landau.h. This object owns it.
  const landau_line_closure *handle() const { return handle_.get(); }

private:
  static landau_line_closure_options convert_options(const LineOptions &options) {
    return {options.cell_count,
            options.cell_widths.data(),
            options.cell_widths.size(),
            detail::to_c(options.lower_boundary, "lower_boundary"),
            detail::to_c(options.upper_boundary, "upper_boundary"),
            options.is_magnetized ? 1 : 0,
            options.rank,
            options.rank_count,
            options.model ? options.model->handle() : nullptr};
  }

  std::shared_ptr<landau_line_closure> handle_;
};

} // namespace landau

#endif
