"""The damping of long ion-sound waves against T_e/T_i, from kinetic runs. Writes ion_sound.png."""

import matplotlib.pyplot as plt
import numpy as np

import landau

WAVENUMBER = 1e-4  # in ion Debye lengths


def measure_frequency(temperature_ratio: float) -> complex:
    """Return (ω − iγ)/(k v_ti), by Prony's method on four samples after the transient has decayed."""
    interval = 0.4
    t = (11 + interval * np.arange(4)) / WAVENUMBER
    run = landau.solve(
        [(WAVENUMBER, 1e-9)],
        t_end=t[-1],
        t=t,
        moments=True,
        tolerance=1e-8,
        species="ion",
        temperature_ratio=temperature_ratio,
    )
    field = run.field @ np.sin(WAVENUMBER * run.x)
    coefficients = np.linalg.solve([field[1::-1], field[2:0:-1]], -field[2:])
    roots = 1j * np.log(np.roots([1, *coefficients])) / interval
    return complex(max(roots, key=np.real))


ratios = np.array([1, 1.5, 2, 3, 5, 7, 10, 14, 20])
frequencies = np.array([measure_frequency(ratio) for ratio in ratios])
# The usual expansion for weak damping, in which ω² = (T_e/T_i + 3) k² v_ti².
estimate = np.sqrt(np.pi / 8) * ratios**1.5 * np.exp(-(ratios + 3) / 2)

plt.semilogy(ratios, -frequencies.imag / frequencies.real, "o", label="kinetic runs")
plt.semilogy(ratios, estimate, "--", label="weak-damping formula")
plt.gca().set(xlabel="$T_e/T_i$", ylabel=r"$\gamma/\omega$", title="Ion Landau damping of ion sound")
plt.legend()
plt.savefig("ion_sound.png")
