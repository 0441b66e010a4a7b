// The fields of a periodic two-dimensional ten-moment plasma, in units with mu_0 = 1.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

inline constexpr double pi = 3.14159265358979323846;

// rho, rho u, then P + rho u u as xx, xy, xz, yy, yz, zz.
using Moments = std::array<double, 10>;
// E, then B.
using Field = std::array<double, 6>;
using Vector = std::array<double, 3>;
using Tensor = std::array<double, 6>;

// The row and column of each component of a symmetric tensor, and the reverse mapping.
inline constexpr std::size_t tensor_rows[6] = {0, 0, 0, 1, 1, 2};
inline constexpr std::size_t tensor_columns[6] = {0, 1, 2, 1, 2, 2};
inline constexpr std::size_t tensor_components[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};

// A square grid whose arrays are in C order, with y varying fastest.
struct Grid {
  std::size_t side_count;
  double length;

  std::size_t get_cell_count() const { return side_count * side_count; }
  double get_spacing() const { return length / double(side_count); }
  double get_x(std::size_t cell) const { return get_centre(cell / side_count); }
  double get_y(std::size_t cell) const { return get_centre(cell % side_count); }
  double get_centre(std::size_t index) const { return (double(index) + 0.5) * get_spacing(); }
};

struct Species {
  double charge_to_mass;
  std::vector<Moments> cells;
};

struct Plasma {
  Grid grid;
  double light_speed;
  std::vector<Species> species;
  std::vector<Field> fields;
};

inline Moments create_moments(double density, const Vector &velocity, const Tensor &temperature) {
  Moments moments{density, density * velocity[0], density * velocity[1], density * velocity[2]};
  for (std::size_t component = 0; component < 6; ++component) {
    moments[4 + component] =
        density * (temperature[component] + velocity[tensor_rows[component]] * velocity[tensor_columns[component]]);
  }
  return moments;
}

inline Tensor compute_pressure(const Moments &moments) {
  Tensor pressure{};
  const double inverse_density = 1 / moments[0];
  for (std::size_t component = 0; component < 6; ++component) {
    pressure[component] = moments[4 + component] - moments[1 + tensor_rows[component]] *
                                                       moments[1 + tensor_columns[component]] * inverse_density;
  }
  return pressure;
}

// The mean electric (first_component = 0) or magnetic (3) energy density.
inline double compute_field_energy(const Plasma &plasma, std::size_t first_component) {
  double sum = 0;
  for (const Field &field : plasma.fields) {
    for (std::size_t component = first_component; component < first_component + 3; ++component) {
      sum += field[component] * field[component];
    }
  }
  const double permittivity = first_component == 0 ? 1 / (plasma.light_speed * plasma.light_speed) : 1;
  return 0.5 * permittivity * sum / double(plasma.fields.size());
}

inline double compute_total_energy(const Plasma &plasma) {
  double sum = 0;
  for (const Species &species : plasma.species) {
    for (const Moments &cell : species.cells) {
      sum += cell[4] + cell[7] + cell[9];
    }
  }
  return 0.5 * sum / double(plasma.fields.size()) + compute_field_energy(plasma, 0) + compute_field_energy(plasma, 3);
}
