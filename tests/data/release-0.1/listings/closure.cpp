#include <cmath>
#include <cstdio>
#include <vector>

#include <landau.hpp>

int main() {
  const std::size_t cells = 32;
  const double length = 18, t = 5;
  std::vector<double> n(cells), u(cells), p(cells);
  for (std::size_t i = 0; i < cells; i++) {
    n[i] = p[i] = 1 + 0.1 * std::cos(2 * std::acos(-1) * static_cast<double>(i) / cells);
  }
  // The listing starts here.
  const landau::Closure closure = landau::Closure::learned();   // or Closure::linear()
  const landau::Line line{cells, length, n, u, p};
  const landau::History history = closure.start(line);
  std::vector<double> h(cells), dq(cells), h_rate(cells);
  landau::Workspace workspace;                                  // one for each thread

  // In each stage of each step, with t counted from start:
  const landau::Report report = landau::evaluate(history, t, line, h, {{}, dq, h_rate}, workspace);
  // The listing ends here.
  // A temperature perturbation, since the isothermal state above has no heat flux.
  for (double &pressure : p) {
    pressure = 1 + 1.5 * (pressure - 1);
  }
  landau::evaluate(history, t, line, h, {{}, dq, h_rate}, workspace);
  std::printf("%g %g %d\n", dq[0], h_rate[0], report.flags);
}
