// The heat-flux closure. Include <landau.hpp>.
//
// p is the electrons' P_xx and q = m * integral of (v - u)^3 f dv, twice the heat term of an energy
// flux. The calls are pure: the host owns the history and the field h, and may checkpoint both.
#ifndef LANDAU_HEAT_FLUX_HPP
#define LANDAU_HEAT_FLUX_HPP

#include <complex>
#include <memory>
#include <vector>

#include "model.hpp"

namespace landau {

/// All that a run needs of its start. Every later release reads it, with no model.
using History = std::vector<double>;

/// An initial state, for a host that has its own FFT.
struct Spectrum {
  double density = 0, pressure = 0; ///< The means.
  std::vector<Ripple> ripples{};    ///< Each k once, in any order. Empty modes may be left out.
  double drift = 0;                 ///< The electrons' mean velocity minus the ions'.
};

/// A closure in a host's units. Copies share it, and any number of threads may call it at once.
class Closure {
public:
  /// Exact for Langmuir waves at every wavenumber, and for slow motions. Only the units are read.
  static Closure linear(const Options &options = {}) {
    const Options units{"", options.units, options.charge, options.mass, options.permittivity};
    const landau_options c_units = detail::to_c(units);
    return Closure(
        detail::create_handle(bridge::closure_free, bridge::closure_linear_abi, std::uint32_t{LANDAU_ABI}, &c_units));
  }

  /// The linear closure with a model's nonlinear correction, in the model's units.
  static Closure learned(const Model &model = Model("closure")) {
    return Closure(detail::create_handle(bridge::closure_free, bridge::closure_learned, model.handle()));
  }

  // Without move operations, a closure that was moved from is still usable.
  Closure(const Closure &) = default;
  Closure &operator=(const Closure &) = default;

  /// The history of a run that starts from this state. Times count from here.
  History start(const Line &line) const {
    return create_history(bridge::closure_start, detail::to_c(line, line.cells));
  }

  /// `start`, from Fourier modes.
  History start_from_spectrum(const Spectrum &spectrum) const {
    return create_history(bridge::closure_start_from_spectrum,
                          landau_spectrum{spectrum.density, spectrum.pressure, spectrum.drift, spectrum.ripples.size(),
                                          detail::to_c(spectrum.ripples.data())});
  }

private:
  explicit Closure(std::shared_ptr<landau_closure> owner) : handle_(std::move(owner)) {}

  template <class Start, class State> History create_history(Start write_history, const State &state) const {
    std::size_t length = bridge::max_history_length();
    const std::unique_ptr<double[]> buffer(new double[length]);
    detail::check_status(write_history(handle_.get(), &state, buffer.get(), length, &length));
    return History(buffer.get(), buffer.get() + length);
  }

  std::shared_ptr<landau_closure> handle_;
};

/// FFT plans and scratch arrays for `evaluate`. It never affects a result. Each thread needs its own.
class Workspace {
public:
  Workspace() = default;
  // Two must never share their arrays. One that was moved from is empty.
  Workspace(Workspace &&) = default;
  Workspace &operator=(Workspace &&) = default;

  /// The workspace for the functions of landau.h, created on first use. This object owns it.
  landau_workspace *handle() {
    if (!handle_) {
      handle_ = detail::create_handle(bridge::workspace_free, bridge::workspace_new_abi, std::uint32_t{LANDAU_ABI});
    }
    return handle_.get();
  }

private:
  std::shared_ptr<landau_workspace> handle_;
};

/// The closure on a line, at the time `t` since its history was started. The field `h` has the units
/// of dq/dx; it starts at 0, and the host advances it with its other moments.
inline Report evaluate(const History &history, double t, const Line &line, Input h, const LineOutput &out,
                       Workspace &workspace) {
  const auto c_line = detail::to_c(line, line.cells);
  const auto c_h = detail::to_c<landau_input>(h, line.cells, "h");
  const auto c_out = detail::to_c(out, line.cells);
  Report report;
  detail::check_status(bridge::closure_evaluate(history.data(), history.size(), t, &c_line, c_h, &c_out,
                                                workspace.handle(), detail::to_c(&report)));
  return report;
}

/// The same closure mode by mode. `out` gets one entry for each wavenumber.
inline Report coefficients(const History &history, double t, const std::vector<double> &wavenumbers,
                           std::vector<Coefficients> &out) {
  out.resize(wavenumbers.size());
  Report report;
  detail::check_status(bridge::closure_coefficients(history.data(), history.size(), t, out.size(), wavenumbers.data(),
                                                    detail::to_c(out.data()), detail::to_c(&report)));
  return report;
}

/// Applies the coefficients, limiter included, to a mode's amplitudes, each the X in Re X exp(ikx).
inline ModeRates Coefficients::apply(std::complex<double> density, std::complex<double> velocity_gradient,
                                     std::complex<double> pressure, std::complex<double> h) const {
  const landau_mode mode{{density.real(), density.imag()},
                         {velocity_gradient.real(), velocity_gradient.imag()},
                         {pressure.real(), pressure.imag()},
                         {h.real(), h.imag()}};
  ModeRates rates;
  detail::check_status(bridge::closure_apply(detail::to_c(this), &mode, detail::to_c(&rates)));
  return rates;
}

} // namespace landau

#endif
