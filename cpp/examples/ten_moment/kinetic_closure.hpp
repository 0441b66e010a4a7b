// The only file of this example that calls landau.
#pragma once

#include <cstdint>
#include <vector>

#include <landau.hpp>

#include "plasma.hpp"

// The tensor closure, with the state of one species.
class KineticClosure {
public:
  explicit KineticClosure(const Grid &grid)
      : closure_({grid.side_count, grid.side_count}, {grid.length, grid.length}), state_(closure_.create_state()) {}

  // Applies the heat flux over dt in place, and returns the closure's flags.
  std::uint32_t advance(double dt, std::vector<Moments> &cells) {
    return closure_.advance(dt, {cells.front().data(), cells.size() * cells.front().size()}, state_);
  }

private:
  landau::TensorClosure closure_;
  std::vector<double> state_;
};
