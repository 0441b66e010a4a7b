// Models, the damping query and long time steps. Include <landau.hpp>.
#ifndef LANDAU_MODEL_HPP
#define LANDAU_MODEL_HPP

#include <memory>
#include <string>
#include <vector>

#include "records.hpp"

namespace landau {

/// How to open a model.
struct Options {
  /// "table", "ort", "ort-cuda" or "cuda". Empty means "table", or "ort" for an imported model.
  std::string engine{};
  /// "normalised", "si", "si-ev" or "cgs". Empty means "normalised", or the three constants below.
  std::string units{};
  /// The host's own units: e, m and epsilon_0.
  double charge = 0, mass = 0, permittivity = 0;
  /// The CUDA device of the engines that use one.
  int device = 0;
};

namespace detail {

inline const char *to_c(const std::string &text, const char *name) {
  if (text.find('\0') != std::string::npos) {
    throw Error(std::string("`") + name + "` contains a NUL character after \"" + text.c_str() + '"');
  }
  return text.c_str();
}

inline landau_options to_c(const Options &options) {
  const char *engine = to_c(options.engine, "options.engine");
  const char *units = to_c(options.units, "options.units");
  return {engine, units, options.charge, options.mass, options.permittivity, options.device};
}

/// Calls `create(arguments..., &handle)`, and returns an owner that calls `destroy`.
template <class Handle, class Create, class... Arguments>
std::shared_ptr<Handle> create_handle(void (*destroy)(Handle *), Create create, Arguments... arguments) {
  Handle *handle = nullptr;
  check_status(create(arguments..., &handle));
  return {handle, destroy};
}

} // namespace detail

/// An open model. Copies share it, and any number of threads may call it at once.
class Model {
public:
  /// Opens the built-in model of this name, or else the file at this path.
  explicit Model(const std::string &name = "damping", const Options &options = {})
      : handle_(detail::create_handle(bridge::model_free, bridge::model_open_abi, std::uint32_t{LANDAU_ABI},
                                      detail::to_c(name, "name"), detail::get_address(detail::to_c(options)))) {}

  /// Opens a model from the contents of its file, which it copies.
  static Model from_bytes(const void *bytes, std::size_t size, const Options &options = {}) {
    return Model(detail::create_handle(bridge::model_free, bridge::model_from_bytes_abi, std::uint32_t{LANDAU_ABI},
                                       bytes, size, detail::get_address(detail::to_c(options))));
  }

  // Without move operations, a model that was moved from is still usable.
  Model(const Model &) = default;
  Model &operator=(const Model &) = default;

  /// The SHA-256 of the model's file, for a run's provenance.
  std::string hash() const { return bridge::model_hash(handle()); }
  /// The name of the engine that runs it.
  std::string engine() const { return bridge::model_engine(handle()); }

  /// The damping of one cell's wave.
  Damping damping(const Cell &cell) const {
    Damping result;
    detail::check_status(bridge::query_cell(handle(), detail::to_c(&cell), detail::to_c(&result)));
    return result;
  }

  /// The damping of `count` cells. An invalid cell is flagged, and affects no other.
  void damping(std::size_t count, const Cells &cells, const DampingArrays &out) const {
    const auto c_cells = detail::to_c(cells, count);
    const auto c_out = detail::to_c(out, count);
    detail::check_status(bridge::query_damping(handle(), count, &c_cells, &c_out));
  }

  /// The wavenumber of the linear Langmuir wave with this angular frequency. Throws below the plasma frequency.
  double find_wavenumber(double density, double temperature, double frequency) const {
    double wavenumber = 0;
    detail::check_status(bridge::find_wavenumber(handle(), density, temperature, frequency, &wavenumber));
    return wavenumber;
  }

  /// Advances one cell's wave by a time step of any length.
  Advanced advance(double time_step, const StepCell &cell, WaveState &state) const {
    Advanced result;
    detail::check_status(
        bridge::advance_cell(handle(), time_step, detail::to_c(&cell), detail::to_c(&state), detail::to_c(&result)));
    return result;
  }

  /// Advances `count` cells. An invalid cell is flagged and keeps its state.
  void advance(std::size_t count, double time_step, const StepCells &cells, const WaveStates &states,
               const StepArrays &out) const {
    const auto c_cells = detail::to_c(cells, count);
    const auto c_states = detail::to_c(states, count);
    const auto c_out = detail::to_c(out, count);
    detail::check_status(bridge::advance(handle(), count, time_step, &c_cells, &c_states, &c_out));
  }

  /// W, the integral of E^2 over the box, at each time. Unless null, `flags` gets the OR of all points' flags.
  std::vector<double> predict(const Case &start, const std::vector<double> &times,
                              std::uint8_t *flags = nullptr) const {
    std::vector<double> field_energy(times.size());
    detail::check_status(
        bridge::predict(handle(), 1, detail::to_c(&start), times.size(), times.data(), field_energy.data(), flags));
    return field_energy;
  }

  /// W for each case at each time, one whole curve after another. Returns the OR of all points' flags.
  std::uint8_t predict(std::size_t case_count, const Case *cases, std::size_t time_count, const double *times,
                       double *field_energy) const {
    std::uint8_t flags = 0;
    detail::check_status(
        bridge::predict(handle(), case_count, detail::to_c(cases), time_count, times, field_energy, &flags));
    return flags;
  }

  /// The model for the functions of landau.h. This object and its copies own it.
  const landau_model *handle() const { return handle_.get(); }

private:
  explicit Model(std::shared_ptr<landau_model> owner) : handle_(std::move(owner)) {}
  std::shared_ptr<landau_model> handle_;
};

} // namespace landau

#endif
