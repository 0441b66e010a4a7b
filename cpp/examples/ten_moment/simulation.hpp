// A run of the solver with either closure.
#pragma once

#include <cstdint>

#include "kinetic_closure.hpp"
#include "solver.hpp"

enum class ClosureKind { kinetic, constant_k0 };

struct Problem {
  Plasma plasma;
  double end_time;
  // The wavenumber of the constant-k0 closure.
  double k0;
};

// The constant-k0 closure: the pressure relaxes to isotropy at the rate k0 sqrt(p / rho).
inline void relax_pressure(double dt, double k0, std::vector<Moments> &cells) {
  for (Moments &cell : cells) {
    const Tensor pressure = compute_pressure(cell);
    const double mean = (pressure[0] + pressure[3] + pressure[5]) / 3;
    const double factor = std::expm1(-dt * k0 * std::sqrt(mean / cell[0]));
    for (std::size_t component = 0; component < 6; ++component) {
      const bool is_diagonal = tensor_rows[component] == tensor_columns[component];
      cell[4 + component] += factor * (pressure[component] - (is_diagonal ? mean : 0));
    }
  }
}

// Runs `problem` in place, calls observe(time, plasma) at every step, and returns the closure's flags.
// Light and plasma waves set the step, so both closures are observed at the same times.
template <class Observer> std::uint32_t run_problem(Problem &problem, ClosureKind kind, Observer observe) {
  Plasma &plasma = problem.plasma;
  const auto step_count = std::size_t(problem.end_time * plasma.light_speed / (0.4 * plasma.grid.get_spacing())) + 1;
  const double dt = problem.end_time / double(step_count);
  std::vector<KineticClosure> closures;
  while (kind == ClosureKind::kinetic && closures.size() < plasma.species.size()) {
    closures.emplace_back(plasma.grid);
  }
  std::uint32_t flags = 0;
  // Strang splitting, with the half steps between two updates merged into one call.
  for (std::size_t step = 0; step <= step_count; ++step) {
    observe(double(step) * dt, plasma);
    const double closure_dt = step == 0 || step == step_count ? dt / 2 : dt;
    for (std::size_t index = 0; index < plasma.species.size(); ++index) {
      if (kind == ClosureKind::kinetic) {
        flags |= closures[index].advance(closure_dt, plasma.species[index].cells);
      } else {
        relax_pressure(closure_dt, problem.k0, plasma.species[index].cells);
      }
    }
    if (step < step_count) {
      advance_plasma(plasma, dt);
    }
  }
  return flags;
}
