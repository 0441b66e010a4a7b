#include <cstdio>
#include <vector>

#include <landau.hpp>

int main() {
  const landau::Model model;
  const std::size_t count = 1;
  const double dt = 5;
  const std::vector<double> density{1}, temperature{1}, wavenumber{0.4}, injected_energy{1e-3};
  std::vector<double> energy(count), weighted_age(count), weighted_decay(count), heat(count), kinetic_score(count);
  std::vector<std::uint8_t> flags(count);
  // The listing starts here.
  model.advance(count, dt, {density, temperature, wavenumber, injected_energy},
                {energy, weighted_age, weighted_decay}, {heat, kinetic_score, flags});
  // The listing ends here.
  std::printf("%g %g %d\n", energy[0], heat[0], flags[0]);
}
