// A complete integration of landau's line closure.
#pragma once

#include <landau.hpp>

#include "grid.hpp"

/// Arrays span the grid's period. With walls the closure has the first half, and the second is its mirror image.
class LineHeatFlux {
public:
  LineHeatFlux(const Grid &grid, bool has_walls, const std::optional<std::string> &model = {})
      : closure_(create_options(grid, has_walls, model)) {}

  Field create_state() const { return closure_.create_state(); }

  /// Writes dq/dx to `divergence`, and the time derivative of `state` to `state_rate`.
  landau::LineStatus evaluate(const Field &density, const Field &velocity, const Field &pressure, const Field &state,
                              Field &divergence, Field &state_rate) const {
    const landau::LineStatus status =
        closure_.evaluate({density.data(), velocity.data(), pressure.data()}, state, {divergence.data(), state_rate});
    fill_mirror_image(divergence);
    return status;
  }

  /// Steps `pressure` and `state` by `dt`, and returns the flags.
  std::uint32_t advance(double dt, const Field &density, const Field &velocity, Field &pressure, Field &state) const {
    const landau::LineStatus status = closure_.advance(dt, {density.data(), velocity.data(), pressure.data()}, state);
    fill_mirror_image(pressure);
    return status.flags;
  }

  /// q in each of the closure's cells, as the mean over its two faces.
  Field compute_heat_flux(const Field &density, const Field &velocity, const Field &pressure,
                          const Field &state) const {
    Field heat_flux(closure_.get_cell_count() + 1);
    landau::LineOutputs outputs;
    outputs.heat_flux = heat_flux;
    closure_.evaluate({density.data(), velocity.data(), pressure.data()}, state, outputs);
    for (std::size_t i = 0; i + 1 < heat_flux.size(); ++i) {
      heat_flux[i] = (heat_flux[i] + heat_flux[i + 1]) / 2;
    }
    heat_flux.pop_back();
    return heat_flux;
  }

private:
  static landau::LineOptions create_options(const Grid &grid, bool has_walls, const std::optional<std::string> &model) {
    landau::LineOptions options{
        grid.cell_count / (has_walls ? 2 : 1), {grid.get_cell_width()}, has_walls ? "wall" : "periodic"};
    if (model) {
      options.model = landau::Model(*model);
    }
    return options;
  }

  void fill_mirror_image(Field &values) const {
    std::copy_n(values.begin(), values.size() - closure_.get_cell_count(), values.rbegin());
  }

  landau::LineClosure closure_;
};
