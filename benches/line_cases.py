"""Seeded random cases for the line closure, and their runs in `landau-fluid` and the kinetic solver."""

import math
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FAMILIES = [
    "standing",
    "travelling",
    "driven",
    "ion sound",
    "driven ion sound",
    "temperature ripple",
    "packet on a ±70% density profile",
    "walls",
]
CELLS_PER_WAVELENGTH = 32
T_END = 40


@dataclass
class Case:
    """One problem, at T = 1 and a mean background density of 1."""

    family: str
    wavenumber: float  # of the shortest wave
    length: float
    flags: list[str]  # for `landau solve`, `landau check` and `landau-fluid`
    fluid_flags: list[str]
    background_amplitude: float = 0.0
    background_phase: float = 0.0

    def compute_background(self, x: Array) -> Array:
        return 1 + self.background_amplitude * np.cos(math.tau * x / self.length + self.background_phase)


@dataclass
class FluidRun:
    x: Array
    moments: Array  # n, u and p, and q for the line closure, with shape (moment, t, x)
    flags: int


def sample_log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def write_profile(case: Case, path: Path, x: Array, perturbations: list[Array]) -> None:
    """Adds `--profile` to `case`. `perturbations` are δn/n₀, u and δT."""
    background = case.compute_background(x)
    density, velocity, temperature = perturbations
    columns = [x, background * (1 + density), velocity, 1 + temperature, background]
    header = "x,density,velocity,temperature,background_density"
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
    case.flags.append(f"--profile={path}")


def create_case(family: str, rng: random.Random, amplitude: float, directory: Path) -> Case:
    """Two waves, one drive or one packet, with δn/n or δT/T of about `amplitude`."""
    is_packet = family.startswith("packet")
    is_ion = "ion sound" in family
    wavelength_count = 8 if is_packet else 1 if "driven" in family else 4
    k = rng.uniform(0.25, 0.35) if is_packet else rng.uniform(0.1, 0.4) if is_ion else rng.uniform(0.3, 0.6)
    cell_count = CELLS_PER_WAVELENGTH * wavelength_count
    length = wavelength_count * math.tau / k
    case = Case(family, k, length, [f"--t-end={T_END}"], [f"--cells={cell_count}"])
    x = (np.arange(cell_count) + 0.5) * length / cell_count
    waves = [(k * ratio, amplitude * rng.uniform(0.3, 0.7), rng.uniform(0, math.tau)) for ratio in (1, 0.75)]

    inverse_stiffness = k * k
    if is_ion:
        temperature_ratio = sample_log_uniform(rng, 1, 10)
        inverse_stiffness += 1 / temperature_ratio
        case.flags += ["--species=ion", f"--temperature-ratio={temperature_ratio}"]
    # An estimate of the least damped root, which places drives near resonance.
    phase_speed = math.sqrt(1 / inverse_stiffness + 3 + 6 / (1 / inverse_stiffness + 2))

    if "driven" in family:
        frequency = k * phase_speed * rng.uniform(0.8, 1.1)
        case.flags.append(f"--drive={k}:{amplitude * 0.5}:{frequency}:{rng.uniform(8, T_END)}:{waves[0][2]}")
    elif is_packet:
        case.background_amplitude = 0.7
        case.background_phase = rng.uniform(0, math.tau)
        # A periodic Gaussian envelope, whose standard deviation is one wavelength.
        envelope = np.exp((np.cos(math.tau * x / length) - 1) * (wavelength_count / math.tau) ** 2)
        shape = amplitude * envelope * np.sin(k * x + waves[0][2])
        write_profile(case, directory / "profile.csv", x, [shape, phase_speed * shape, 2 * shape])
    elif family == "temperature ripple":
        ripple = np.sum([size * np.cos(wavenumber * x + phase) for wavenumber, size, phase in waves], axis=0)
        write_profile(case, directory / "profile.csv", x, [0 * x, 0 * x, ripple])
    else:
        if family == "walls":
            waves = [(wavenumber, size, rng.choice([0, math.pi])) for wavenumber, size, _ in waves]
            case.fluid_flags.append("--walls")
        case.flags += [f"--mode={wavenumber}:{size}:{phase}" for wavenumber, size, phase in waves]
        if family == "travelling" or (is_ion and rng.random() < 0.5):
            case.flags.append("--travelling")
    return case


def run_command(*arguments: object) -> str:
    """Returns the standard output of a command that must succeed."""
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(result.args)}\n{result.stderr}")
    return result.stdout


@dataclass
class Runner:
    """Runs cases, with their files in `directory`."""

    landau: str
    fluid: str
    directory: Path
    output_step: float = 0.5

    def run_fluid(self, case: Case, *closure_flags: str) -> FluidRun:
        path = self.directory / "fluid.csv"
        flags = [*case.flags, *case.fluid_flags, *closure_flags, f"--output-step={self.output_step}"]
        rows = run_command(self.fluid, *flags, "--diagnostics", f"--moments={path}").splitlines()[1:]
        columns = np.loadtxt(path, delimiter=",", skiprows=1).T
        columns = columns.reshape(len(columns), len(rows), -1)
        closure_bits = np.bitwise_or.reduce([int(row.rsplit(",", 1)[1]) for row in rows])
        return FluidRun(columns[1, 0], columns[2:], int(closure_bits))

    def solve_kinetic(self, case: Case, x: Array, tolerance: float) -> Array:
        """Returns n, u and p at `x`, by trigonometric interpolation between the solver's cells."""
        path = self.directory / "kinetic.h5"
        flags = [*case.flags, f"--output-step={self.output_step}", f"--tolerance={tolerance}", "--threads=1"]
        run_command(self.landau, "solve", *flags, f"--moments={path}")
        with h5py.File(path) as file:
            moments = np.array([file[name][:] for name in ("density", "velocity", "pressure")])
            positions = file["x"][:]
        wavenumbers = math.tau * np.fft.fftfreq(len(positions), case.length / len(positions))
        phasors = np.exp(1j * np.outer(wavenumbers, x - positions[0])) / len(positions)
        return np.asarray((np.fft.fft(moments) @ phasors).real, dtype=np.float64)


def compute_error(case: Case, run: FluidRun, reference: Array) -> float:
    """The error in (n, u, T), as `landau check --moments` defines it."""

    def get_perturbations(moments: Array) -> Array:
        density, velocity, pressure = moments[:3]
        density_perturbation = density - case.compute_background(run.x)
        return np.array([2**0.5 * density_perturbation, velocity, 0.5**0.5 * (pressure / density - 1)])

    expected = get_perturbations(reference)
    error = float(np.linalg.norm(get_perturbations(run.moments) - expected) / np.linalg.norm(expected))
    if not math.isfinite(error):
        raise ValueError(f"the error of {case} is {error}")
    return error


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Prints a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)
