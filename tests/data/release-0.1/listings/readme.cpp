#include <cstdio>
#include <landau.hpp>

int main() {
  const landau::Model model("damping", {"table", "si-ev"});
  // n in 1/m³, T in eV, k in 1/m, the wave's first δn/n, and its age in seconds.
  const landau::Damping d = model.damping({1e18, 10, 1.5e4, 0.1, 2e-10});
  std::printf("γ = %g /s, heating %g W/m³, flags %d\n", d.damping_rate, d.heating_rate, d.flags);
}
