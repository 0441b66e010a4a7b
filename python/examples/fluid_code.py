"""A fluid code for Langmuir waves with the line closure, beside the kinetic solution. Writes fluid_code.png."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import landau

wavenumber, amplitude, cell_count, dt = 0.4, 0.002, 64, 0.02  # in units of λ_D and ω_p
cell_width = 2 * np.pi / wavenumber / cell_count
ik = 2j * np.pi * np.fft.rfftfreq(cell_count, cell_width)


def compute_field(density: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.fft.irfft(np.fft.rfft(1 - density) * np.append(0, 1 / ik[1:]))


def compute_rate(fluid: NDArray[np.float64]) -> NDArray[np.float64]:  # of n, u and p, with no heat flux
    (n, u, p), (dn, du, dp) = fluid, np.fft.irfft(ik * np.fft.rfft(fluid))
    return -np.array([u * dn + n * du, u * du + dp / n + compute_field(n), u * dp + 3 * p * du])


closure = landau.LineClosure(cell_count, cell_width)
state = closure.create_state()
density = 1 + amplitude * np.cos(wavenumber * cell_width * np.arange(cell_count))
fluid = np.array([density, np.zeros(cell_count), density])
t, field_energy = dt * np.arange(1501), []
for _ in t:
    field_energy.append(cell_width * np.sum(compute_field(fluid[0]) ** 2))
    closure.advance(dt / 2, fluid[0], fluid[1], fluid[2], state)
    fluid += dt * compute_rate(fluid + dt / 2 * compute_rate(fluid))
    closure.advance(dt / 2, fluid[0], fluid[1], fluid[2], state)

check = landau.check_curve(t, field_energy, modes=[(wavenumber, amplitude)], t_end=30, tolerance=0.02)
plt.semilogy(t, check.kinetic_field_energy, "k", t, field_energy, "C1--")
plt.gca().set(xlabel=r"$\omega_p t$", ylabel="field energy", title=f"Relative L2 error {check.error:.1%}")
plt.legend(["kinetic", "fluid with the line closure"])
plt.savefig("fluid_code.png")
