#include <cstdio>

#include <landau.hpp>

int main() {
  const landau::Model model;
  const landau::Damping one = model.damping({1, 1, 0.5}); // n, T, k

  const std::vector<double> n{1, 2}, T{1, 1}, k{0.5, 0.5};
  std::vector<double> gamma(2), omega(2);
  model.damping(2, {n, T, k}, {gamma, omega});
  std::printf("%.5f, and %.5f at twice the density\n", one.damping_rate, gamma[1]);
}
