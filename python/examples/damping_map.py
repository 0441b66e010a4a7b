"""The damping rate of a Langmuir wave of one wavelength over density and temperature. Writes damping_map.png."""

import matplotlib.pyplot as plt
import numpy as np

import landau

wavelength = 1e-4  # m
density = np.geomspace(1e18, 1e21, 300)  # per m³
temperature = np.geomspace(1, 1000, 200)  # eV

model = landau.Model(units="si-ev")
result = model.damping(density, temperature[:, None], 2 * np.pi / wavelength)
damping_rate = np.ma.masked_where((result.flags != 0) | (result.damping_rate < 1e6), result.damping_rate)

mesh = plt.pcolormesh(density, temperature, damping_rate, norm="log")
plt.colorbar(mesh, label=r"$\gamma$ (1/s)")
plt.gca().set(xscale="log", yscale="log", xlabel="density (1/m³)", ylabel="temperature (eV)")
plt.title(f"Landau damping at a wavelength of {wavelength * 1e3:g} mm")
plt.savefig("damping_map.png")
