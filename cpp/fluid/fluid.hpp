// A three-moment fluid of charge z: pseudo-spectral, conservative, and of fourth order in time.
//
//   dn/dt + d(nu)/dx = 0                      a = z (E + drives) + T d(ln n_0)/dx
//   d(nu)/dt + d(p + nu^2)/dx = na            d(p + nu^2)/dt + d(nu^3 + 3pu + q)/dx = 2nua
//
// Electrons have fixed or cold ions, and dE/dt = nu - n_i u_i minus its mean. Ions have Boltzmann electrons.
// src/tools/fluid.rs is the same scheme for electrons on fixed ions, and `make test-fluid` compares the two.
#pragma once

#include <array>

#include "boltzmann.hpp"
#include "closure.hpp"
#include "initial_state.hpp"
#include "line_closure.hpp"
#include "peer_closures.hpp"

/// The primitive variables at the centres of the cells.
struct Moments {
  Field density, velocity, pressure;
  Field heat_flux; ///< Only for the line closure.
};

class Fluid {
public:
  explicit Fluid(const Case &problem)
      : problem_(problem), grid_(problem), initial_(problem, grid_), fourier_(grid_.cell_count, grid_.period),
        temperature_(problem.get_equilibrium_temperature()), has_background_(problem.has_background()),
        velocity_(grid_.cell_count), pressure_(velocity_), heat_flux_divergence_(velocity_), scratch_(velocity_) {
    state_[DENSITY] = initial_.density;
    state_[FIELD] = initial_.field;
    state_[ION_DENSITY] = initial_.cold_ion_density;
    state_[ION_VELOCITY].assign(initial_.cold_ion_density.size(), problem.shift);
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      const double u = initial_.velocity[i];
      state_[MOMENTUM].push_back(initial_.density[i] * u);
      state_[ENERGY].push_back(initial_.density[i] * (initial_.temperature[i] + u * u));
    }
    update_primitives(state_);
    if (problem.has_ripple_closure()) {
      ripple_closure_.emplace(problem, get_line(state_));
      state_[CLOSURE_STATE].resize(grid_.cell_count);
    } else if (problem.closure == ClosureKind::line) {
      state_[CLOSURE_STATE] = line_closure_.emplace(grid_, problem.has_walls, problem.model).create_state();
    }
    if (problem.has_ion_fluid()) {
      electrons_.emplace(problem.temperature_ratio * problem.temperature, initial_.background_density)
          .solve_field(fourier_, state_[DENSITY], state_[FIELD]);
    }
    stage_ = next_state_ = state_;
    for (std::size_t variable = 0; variable < VARIABLE_COUNT; ++variable) {
      rates_[variable].resize(state_[variable].size());
    }
  }

  /// Steps to `end_time`, and returns the union of the closure's flags in those steps.
  std::uint32_t advance_to(double end_time) {
    std::uint32_t flags = 0;
    while (end_time - time_ > 1e-9) {
      flags |= take_step(end_time - time_);
    }
    return flags;
  }

  double get_time() const { return time_; }
  const Grid &get_grid() const { return grid_; }

  /// W, the integral of E^2 over the box.
  double compute_field_energy() const { return get_box_length() * compute_mean_product(state_[FIELD], state_[FIELD]); }

  /// Twice the total energy in the box, which has the normalisation of W.
  double compute_total_energy() const {
    double other_energy = electrons_ ? 2 * electrons_->compute_free_energy() : 0;
    for (std::size_t i = 0; i < state_[ION_DENSITY].size(); ++i) {
      const double u = state_[ION_VELOCITY][i];
      other_energy += problem_.ion_mass * state_[ION_DENSITY][i] * u * u / double(grid_.cell_count);
    }
    for (std::size_t i = 0; has_background_ && i < grid_.cell_count; ++i) {
      const double static_potential = -temperature_ * std::log(initial_.background_density[i]);
      other_energy += 2 * state_[DENSITY][i] * static_potential / double(grid_.cell_count);
    }
    return compute_field_energy() + get_box_length() * (compute_mean(state_[ENERGY]) + other_energy);
  }

  Moments compute_moments() {
    update_primitives(state_);
    Moments moments{state_[DENSITY], velocity_, pressure_, {}};
    if (line_closure_) {
      moments.heat_flux =
          line_closure_->compute_heat_flux(state_[DENSITY], velocity_, pressure_, state_[CLOSURE_STATE]);
    }
    return moments;
  }

private:
  /// MOMENTUM is nu, and ENERGY is p + nu^2. The ION variables are those of cold ions.
  enum Variable : std::uint8_t {
    DENSITY,
    MOMENTUM,
    ENERGY,
    FIELD,
    CLOSURE_STATE,
    ION_DENSITY,
    ION_VELOCITY,
    VARIABLE_COUNT
  };
  /// A variable that the case does not use is empty.
  using State = std::array<Field, VARIABLE_COUNT>;

  /// What a closure adds to the step limit, and its flags.
  struct ClosureStatus {
    double max_rate = 1, signal_speed = 0;
    std::uint32_t flags = 0;
  };

  double get_box_length() const { return problem_.length > 0 ? problem_.length : grid_.period; }

  /// Sets `velocity_` and `pressure_`.
  void update_primitives(const State &state) {
    bool is_valid = true;
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      velocity_[i] = state[MOMENTUM][i] / state[DENSITY][i];
      pressure_[i] = state[ENERGY][i] - state[MOMENTUM][i] * velocity_[i];
      is_valid = is_valid && state[DENSITY][i] > 0 && pressure_[i] > 0;
    }
    if (!is_valid) {
      throw std::runtime_error("the density or the pressure is not positive at t = " + std::to_string(time_));
    }
  }

  landau::Line get_line(const State &state) const {
    const double ion_velocity =
        state[ION_DENSITY].empty() ? problem_.shift : compute_mean_product(state[ION_DENSITY], state[ION_VELOCITY]);
    return {grid_.cell_count, grid_.period, state[DENSITY], velocity_, pressure_, ion_velocity};
  }

  /// C s of the Hammett-Perkins closure, and 0 for the others.
  double get_hammett_perkins_speed() const {
    if (problem_.closure != ClosureKind::hammett_perkins) {
      return 0;
    }
    return problem_.coefficient ? *problem_.coefficient * std::sqrt(temperature_)
                                : peer::compute_hammett_perkins_speed(temperature_);
  }

  /// Sets `heat_flux_divergence_` and the rate of the closure's state.
  ClosureStatus evaluate_closure(const State &state, double time) {
    const Field &density = state[DENSITY];
    Field &divergence = heat_flux_divergence_;
    if (ripple_closure_) {
      const landau::Report report =
          ripple_closure_->evaluate(time, get_line(state), state[CLOSURE_STATE], divergence, rates_[CLOSURE_STATE]);
      return {report.max_rate, report.signal_speed, report.flags};
    }
    if (line_closure_ && !problem_.is_split) {
      const auto status = line_closure_->evaluate(density, velocity_, pressure_, state[CLOSURE_STATE], divergence,
                                                  rates_[CLOSURE_STATE]);
      return {status.max_rate, 0, status.flags};
    }
    const double coefficient = problem_.coefficient.value_or(0);
    if (problem_.closure == ClosureKind::relaxation) {
      return {peer::evaluate_relaxation(coefficient, density, pressure_, divergence)};
    }
    if (problem_.closure == ClosureKind::conduction) {
      return {peer::evaluate_conduction(coefficient, grid_.get_cell_width(), density, pressure_, divergence)};
    }
    return {std::max(1.0, get_hammett_perkins_speed() * grid_.get_nyquist_wavenumber())};
  }

  /// Sets `rates_`.
  ClosureStatus update_rates(const State &state, double time) {
    update_primitives(state);
    const ClosureStatus status = evaluate_closure(state, time);
    rates_[DENSITY] = rates_[FIELD] = state[MOMENTUM];
    rates_[MOMENTUM] = state[ENERGY];
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      rates_[ENERGY][i] = velocity_[i] * (state[ENERGY][i] + 2 * pressure_[i]);
      scratch_[i] = pressure_[i] - temperature_ * state[DENSITY][i];
    }
    fourier_.differentiate_pair(rates_[DENSITY], rates_[MOMENTUM], -1);
    // The real part of this product is -d(flux)/dx - speed |k| (p - nT).
    fourier_.multiply_modes(rates_[ENERGY], scratch_, [speed = get_hammett_perkins_speed()](double k) {
      return std::complex(0.0, speed * std::abs(k) - k);
    });

    const Field &field = compute_total_field(state, time);
    if (problem_.ion_mass > 0) {
      update_cold_ion_rates(state, field);
    }
    const double mean_current = compute_mean(rates_[FIELD]);
    const double charge = electrons_ ? 1 : -1;
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      const double acceleration = charge * field[i] + initial_.static_acceleration[i];
      rates_[MOMENTUM][i] += state[DENSITY][i] * acceleration;
      rates_[ENERGY][i] += 2 * state[MOMENTUM][i] * acceleration - heat_flux_divergence_[i];
      rates_[FIELD][i] -= mean_current;
    }
    return status;
  }

  /// Returns E plus the drives, in `scratch_`.
  const Field &compute_total_field(const State &state, double time) {
    scratch_ = state[FIELD];
    if (electrons_) {
      electrons_->solve_field(fourier_, state[DENSITY], scratch_);
    }
    for (const Drive &drive : initial_.drives) {
      for (std::size_t i = 0; i < grid_.cell_count; ++i) {
        scratch_[i] += drive.compute_field(grid_.get_position(i), time);
      }
    }
    return scratch_;
  }

  void update_cold_ion_rates(const State &state, const Field &field) {
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      rates_[ION_DENSITY][i] = state[ION_DENSITY][i] * state[ION_VELOCITY][i];
      rates_[ION_VELOCITY][i] = state[ION_VELOCITY][i] * state[ION_VELOCITY][i] / 2;
      rates_[FIELD][i] -= rates_[ION_DENSITY][i];
    }
    fourier_.differentiate_pair(rates_[ION_DENSITY], rates_[ION_VELOCITY], -1);
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      rates_[ION_VELOCITY][i] += field[i] / problem_.ion_mass;
    }
  }

  /// target = source + dt * rates.
  void add_rates(State &target, const State &source, double dt) const {
    for (std::size_t variable = 0; variable < VARIABLE_COUNT; ++variable) {
      for (std::size_t i = 0; i < target[variable].size(); ++i) {
        target[variable][i] = source[variable][i] + dt * rates_[variable][i];
      }
    }
  }

  /// The longest stable step that divides `interval` evenly.
  double choose_step(const ClosureStatus &status, double interval) const {
    double max_speed = 0;
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      const double sound_speed = std::sqrt(3 * pressure_[i] / state_[DENSITY][i]);
      max_speed = std::max(max_speed, std::abs(velocity_[i]) + std::max(status.signal_speed, sound_speed));
    }
    // `max_step` is in units of 1/omega_p, which a profile's density changes.
    const double plasma_frequency = problem_.profile ? std::sqrt(compute_max_magnitude(initial_.density)) : 1;
    const double stable_step = std::min(problem_.max_step / std::max(1.0, plasma_frequency),
                                        2 / std::max(status.max_rate, max_speed * grid_.get_nyquist_wavenumber()));
    if (stable_step < 1e-7) {
      throw std::runtime_error("the time step has fallen below 1e-7 at t = " + std::to_string(time_));
    }
    return interval / std::max(1.0, std::ceil(interval / stable_step - 1e-9));
  }

  /// One step of the classical Runge-Kutta method, between two half steps of a split closure. Returns the flags.
  std::uint32_t take_step(double interval) {
    const ClosureStatus status = update_rates(state_, time_);
    const double dt = choose_step(status, interval);
    std::uint32_t flags = status.flags;
    if (problem_.is_split) {
      flags |= advance_closure(dt / 2);
      update_rates(state_, time_);
    }
    add_rates(next_state_, state_, dt / 6);
    for (const double fraction : {0.5, 0.5, 1.0}) {
      add_rates(stage_, state_, fraction * dt);
      update_rates(stage_, time_ + fraction * dt);
      add_rates(next_state_, next_state_, dt / (6 * fraction));
    }
    std::swap(state_, next_state_);
    time_ += dt;
    if (problem_.is_split) {
      flags |= advance_closure(dt / 2);
    }
    filter_state(dt);
    if (electrons_) {
      electrons_->solve_field(fourier_, state_[DENSITY], state_[FIELD]);
    }
    return flags;
  }

  std::uint32_t advance_closure(double dt) {
    update_primitives(state_);
    const std::uint32_t flags =
        line_closure_->advance(dt, state_[DENSITY], velocity_, pressure_, state_[CLOSURE_STATE]);
    for (std::size_t i = 0; i < grid_.cell_count; ++i) {
      state_[ENERGY][i] = pressure_[i] + state_[MOMENTUM][i] * velocity_[i];
    }
    return flags;
  }

  /// Damps the modes near the Nyquist limit. Since it acts on conserved variables, their energy becomes heat.
  void filter_state(double dt) {
    const double strength = 8 * dt * std::sqrt(temperature_) * grid_.get_nyquist_wavenumber();
    const double scale = 1 / grid_.get_nyquist_wavenumber();
    const auto filter_pair = [&](Field &first, Field &second) {
      fourier_.multiply_modes(first, second, [=](double k) {
        const double k2 = k * k * scale * scale, k8 = k2 * k2 * k2 * k2;
        return 1 / (1 + strength * k8 * k8);
      });
    };
    // The equilibrium is subtracted first, so that it stays at rest.
    const auto add_equilibrium = [&](double sign) {
      if (has_background_) {
        add_scaled(state_[DENSITY], sign, initial_.background_density);
        add_scaled(state_[ENERGY], sign * temperature_, initial_.background_density);
      }
    };
    add_equilibrium(-1);
    filter_pair(state_[DENSITY], state_[MOMENTUM]);
    filter_pair(state_[ENERGY], state_[FIELD]);
    add_equilibrium(1);
    if (problem_.ion_mass > 0) {
      filter_pair(state_[ION_DENSITY], state_[ION_VELOCITY]);
    }
    if (ripple_closure_) {
      std::fill(scratch_.begin(), scratch_.end(), 0.0);
      filter_pair(state_[CLOSURE_STATE], scratch_);
    }
  }

  Case problem_;
  Grid grid_;
  InitialState initial_;
  Fourier fourier_;
  double temperature_; ///< Of the equilibrium.
  bool has_background_;
  std::optional<RippleHeatFlux> ripple_closure_;
  std::optional<LineHeatFlux> line_closure_;
  std::optional<BoltzmannElectrons> electrons_;
  double time_ = 0;
  State state_, rates_, stage_, next_state_;
  Field velocity_, pressure_, heat_flux_divergence_, scratch_;
};
