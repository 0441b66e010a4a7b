#include <cstdio>
#include <vector>

#include <landau.hpp>

int main() {
  const double n = 1e18, T = 10, k = 1.5e4, A = 0.1, age = 2e-10, k0 = k;
  const std::size_t count = 2;
  const std::vector<double> n_array{n, 2 * n}, T_array{T, T}, A_array{A, 0}, age_array{age, 0};
  std::vector<double> gamma_array(count);
  // The listing starts here.
  landau::Model model("damping", {"table", "si-ev"});
  landau::Damping d = model.damping({n, T, k, A, age});
  model.damping(count, {n_array, T_array, {&k0, 0}, A_array, age_array}, {gamma_array});
  // The listing ends here.
  std::printf("%g %g %g\n", d.damping_rate, gamma_array[0], gamma_array[1]);
}
