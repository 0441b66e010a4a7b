// The ten-moment and Maxwell equations with no heat flux: fifth-order Lax-Friedrichs flux splitting with linear
// weights, and the third-order Runge-Kutta method of Shu and Osher. It has no limiter, so it suits smooth flows only.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "plasma.hpp"

inline Moments compute_fluid_flux(const Moments &cell, std::size_t axis) {
  const Tensor pressure = compute_pressure(cell);
  const Vector velocity{cell[1] / cell[0], cell[2] / cell[0], cell[3] / cell[0]};
  Moments flux{cell[1 + axis]};
  for (std::size_t row = 0; row < 3; ++row) {
    flux[1 + row] = cell[4 + tensor_components[row][axis]];
  }
  for (std::size_t component = 0; component < 6; ++component) {
    const std::size_t row = tensor_rows[component];
    const std::size_t column = tensor_columns[component];
    flux[4 + component] = velocity[axis] * cell[4 + component] +
                          velocity[row] * pressure[tensor_components[column][axis]] +
                          velocity[column] * pressure[tensor_components[row][axis]];
  }
  return flux;
}

inline Field compute_maxwell_flux(const Field &field, std::size_t axis, double light_speed) {
  const std::size_t next = (axis + 1) % 3;
  const std::size_t last = (axis + 2) % 3;
  Field flux{};
  flux[next] = light_speed * light_speed * field[3 + last];
  flux[last] = -light_speed * light_speed * field[3 + next];
  flux[3 + next] = -field[last];
  flux[3 + last] = field[next];
  return flux;
}

// The largest characteristic speed along x or y.
inline double compute_max_speed(const Species &species) {
  double max_speed = 0;
  for (const Moments &cell : species.cells) {
    const Tensor pressure = compute_pressure(cell);
    if (!(cell[0] > 0 && pressure[0] > 0 && pressure[3] > 0)) {
      throw std::runtime_error("the density or pressure of a cell is not positive");
    }
    const double flow_speed = std::max(std::abs(cell[1]), std::abs(cell[2])) / cell[0];
    max_speed = std::max(max_speed, flow_speed + std::sqrt(3 * std::max(pressure[0], pressure[3]) / cell[0]));
  }
  return max_speed;
}

// Minus the divergence of compute_flux(cell, axis), with the dissipation for waves of max_speed.
template <class Cell, class FluxFunction>
std::vector<Cell> compute_transport(const Grid &grid, const std::vector<Cell> &cells, double max_speed,
                                    FluxFunction compute_flux) {
  constexpr std::size_t ghost_count = 3;
  const std::size_t side_count = grid.side_count;
  const double scale = 1 / (60 * grid.get_spacing());
  std::vector<Cell> rates(cells.size());
  std::vector<Cell> values(side_count + 2 * ghost_count);
  std::vector<Cell> fluxes(values.size());
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::size_t cell_stride = axis == 0 ? side_count : 1;
    for (std::size_t line = 0; line < side_count; ++line) {
      const std::size_t first_cell = line * side_count / cell_stride;
      for (std::size_t index = 0; index < values.size(); ++index) {
        values[index] = cells[first_cell + (index + side_count - ghost_count) % side_count * cell_stride];
        fluxes[index] = compute_flux(values[index], axis);
      }
      for (std::size_t index = 0; index < side_count; ++index) {
        Cell &rate = rates[first_cell + index * cell_stride];
        for (std::size_t component = 0; component < rate.size(); ++component) {
          const auto get_flux = [&](std::size_t offset) { return fluxes[index + offset][component]; };
          const auto get_value = [&](std::size_t offset) { return values[index + offset][component]; };
          const double derivative =
              45 * (get_flux(4) - get_flux(2)) - 9 * (get_flux(5) - get_flux(1)) + (get_flux(6) - get_flux(0));
          const double sixth_difference = (get_value(0) + get_value(6)) - 6 * (get_value(1) + get_value(5)) +
                                          15 * (get_value(2) + get_value(4)) - 20 * get_value(3);
          rate[component] += scale * (max_speed * sixth_difference - derivative);
        }
      }
    }
  }
  return rates;
}

// Adds the Lorentz force and its work to `rate`.
inline void add_lorentz_force(const Moments &cell, const Field &field, double charge_to_mass, Moments &rate) {
  // Component `axis` of the force on a density and its three fluxes.
  const auto compute_force = [&](std::size_t axis, double density, const Vector &flux) {
    const std::size_t next = (axis + 1) % 3;
    const std::size_t last = (axis + 2) % 3;
    return charge_to_mass * (density * field[axis] + flux[next] * field[3 + last] - flux[last] * field[3 + next]);
  };
  for (std::size_t row = 0; row < 3; ++row) {
    rate[1 + row] += compute_force(row, cell[0], {cell[1], cell[2], cell[3]});
    const auto &components = tensor_components[row];
    const Vector stress{cell[4 + components[0]], cell[4 + components[1]], cell[4 + components[2]]};
    for (std::size_t column = 0; column < 3; ++column) {
      rate[4 + components[column]] += (row == column ? 2 : 1) * compute_force(column, cell[1 + row], stress);
    }
  }
}

// cells = weight (cells + dt rates) + (1 - weight) initial.
template <class Cell>
void combine_stage(std::vector<Cell> &cells, const std::vector<Cell> &rates, const std::vector<Cell> &initial,
                   double dt, double weight) {
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    for (std::size_t component = 0; component < cells[cell].size(); ++component) {
      double &value = cells[cell][component];
      value = initial[cell][component] + weight * (value - initial[cell][component] + dt * rates[cell][component]);
    }
  }
}

inline void advance_plasma(Plasma &plasma, double dt) {
  const Plasma initial = plasma;
  const double light_speed = plasma.light_speed;
  for (const double weight : {1.0, 0.25, 2.0 / 3}) {
    auto field_rates =
        compute_transport(plasma.grid, plasma.fields, light_speed, [&](const Field &field, std::size_t axis) {
          return compute_maxwell_flux(field, axis, light_speed);
        });
    for (std::size_t index = 0; index < plasma.species.size(); ++index) {
      Species &species = plasma.species[index];
      auto rates = compute_transport(plasma.grid, species.cells, compute_max_speed(species), compute_fluid_flux);
      for (std::size_t cell = 0; cell < rates.size(); ++cell) {
        add_lorentz_force(species.cells[cell], plasma.fields[cell], species.charge_to_mass, rates[cell]);
        for (std::size_t axis = 0; axis < 3; ++axis) {
          field_rates[cell][axis] -= light_speed * light_speed * species.charge_to_mass * species.cells[cell][1 + axis];
        }
      }
      combine_stage(species.cells, rates, initial.species[index].cells, dt, weight);
    }
    combine_stage(plasma.fields, field_rates, initial.fields, dt, weight);
  }
}
