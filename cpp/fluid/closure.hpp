// A complete integration of landau's ripple closure.
#pragma once

#include <landau.hpp>

#include "case.hpp"

class RippleHeatFlux {
public:
  /// `line` is the state at t = 0.
  RippleHeatFlux(const Case &problem, const landau::Line &line)
      : history_((problem.closure == ClosureKind::learned ? landau::Closure::learned(landau::Model(problem.model.value_or("closure")))
                                                          : landau::Closure::linear())
                     .start(line)) {}

  /// Writes dq/dx to `divergence`, and dh/dt to `h_rate`.
  landau::Report evaluate(double time, const landau::Line &line, const Field &h, Field &divergence, Field &h_rate) {
    return landau::evaluate(history_, time, line, h, {{}, divergence, h_rate}, workspace_);
  }

private:
  landau::History history_;
  landau::Workspace workspace_;
};
