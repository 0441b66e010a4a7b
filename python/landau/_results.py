"""The types that calls return. The extension module passes most fields by position."""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A scalar, an array or None, as the call's arguments determine. A union would need a cast at every use.
Values: TypeAlias = Any


class Flags(enum.IntFlag):
    """Conditions of a cell in a call of `Model`. An array of them has dtype uint8.

    Attributes
    ----------
    EXTRAPOLATED
        The result rests on nonlinear behaviour outside the trained range.
    INVALID
        An input is out of its domain, or a result would overflow. The outputs are 0.
    INJECTED
        Energy was injected into a trapped wave. What follows is a model, not a kinetic result.
    RELATIVISTIC
        The thermal or resonant electrons are too fast for non-relativistic theory. Needs physical units.
    """

    EXTRAPOLATED = 1
    INVALID = 2
    INJECTED = 4
    RELATIVISTIC = 8


class LineFlags(enum.IntFlag):
    """Conditions that a call of `LineClosure` met on any line or rank.

    Attributes
    ----------
    NONLINEAR
        The state is beyond linear theory: the heat flux, or one step's change of temperature, is large.
    LIMITED
        A limiter changed the result to keep the pressure positive.
    ADVECTION_LIMITED
        The flow crosses more than about 6 cells in `dt`, and `advance` moved the state only that far.
    INHOMOGENEOUS
        The perturbation is about as long as the density profile, where the closure lacks bouncing particles.
    EXTRAPOLATED
        The state or the step is beyond a learned model's range, and the closure fades into the linear one.
    """

    NONLINEAR = 1
    LIMITED = 2
    ADVECTION_LIMITED = 4
    INHOMOGENEOUS = 8
    EXTRAPOLATED = 16


class TensorFlags(enum.IntFlag):
    """Conditions that a call of `TensorClosure.advance` met.

    Attributes
    ----------
    NONLINEAR
        The state is beyond linear theory: the heat flux, or one step's change of temperature, is large.
    LIMITED
        A limiter changed the result to keep the pressure positive definite.
    TEMPERATURE_CONTRAST
        The temperatures of two cells differ by more than a factor of 2, beyond which no error was measured.
    FLOW_CONTRAST
        A cell's velocity differs from the mean flow, which advects the state, by over half the thermal speed.
    DENSITY_CONTRAST
        The largest density exceeds 1.4 times the smallest. The closure does not model the particles that
        bounce in the potential of such a profile.
    """

    NONLINEAR = 1
    LIMITED = 2
    TEMPERATURE_CONTRAST = 8
    FLOW_CONTRAST = 16
    DENSITY_CONTRAST = 32


# A cache lookup is several times faster than the enum's constructor.
get_line_flags = functools.cache(LineFlags)
get_tensor_flags = functools.cache(TensorFlags)


def apply_masks(values: Values, masks: Sequence[Values]) -> Values:
    """Return `values` as a masked array with the union of `masks`, or as a scalar if it is one."""
    mask = functools.reduce(np.logical_or, masks, np.zeros(np.shape(values), bool))
    if not isinstance(values, np.ndarray):
        return np.ma.masked if mask else values
    return np.ma.masked_array(values, mask)


@dataclass(slots=True, eq=False)
class Damping:
    """The result of `Model.damping`, in the model's units. A field that was not requested is None.

    Attributes
    ----------
    damping_rate
        Positive when the wave decays, and negative while trapped electrons return energy.
    frequency
        The angular frequency, with the shift that trapping causes.
    wave_energy
        U, per volume and smooth over wave periods: dU/dt = -2 damping_rate U.
    heating_rate
        2 damping_rate U, the power per volume that the electrons gain.
    field_energy_density
        The electric field's mean energy per volume, oscillations included.
    flags
        `Flags`, or a uint8 array of them.
    kinetic_score
        From 0 to 1, how far linear theory is from kinetic theory for this wave.
    group_velocity
        That of the Landau root, relative to the electrons. It has the sign of the wavenumber.
    """

    damping_rate: Values = None
    frequency: Values = None
    wave_energy: Values = None
    heating_rate: Values = None
    field_energy_density: Values = None
    flags: Values = None
    kinetic_score: Values = None
    group_velocity: Values = None


@dataclass(slots=True, eq=False)
class Advanced:
    """The result of `Model.advance`. A field that was not requested is None.

    Attributes
    ----------
    heat
        The energy per volume that the electrons gained. It is negative while trapped electrons return energy.
    kinetic_score
        As in `Damping`, but fading to 0 once the wave has decayed.
    flags
        `Flags`, or a uint8 array of them.
    """

    heat: Values = None
    kinetic_score: Values = None
    flags: Values = None


@dataclass(slots=True, eq=False)
class Prediction:
    """The result of `Model.predict`: `field_energy` by case and time, and the union of all points' `flags`."""

    field_energy: Values
    flags: Flags


class Root(NamedTuple):
    """The result of `find_landau_root`. The wave varies as exp(-i frequency t - damping_rate t)."""

    frequency: Values
    damping_rate: Values


class Grid(NamedTuple):
    """The resolution of a kinetic run. Its positions span the shortest period."""

    position_count: int
    velocity_count: int
    step_count: int


@dataclass(slots=True, eq=False)
class PhaseSpace:
    """The `distribution` at the end of a run, by the cell centres `x` of the shortest period and by `v`."""

    x: NDArray[np.float64]
    v: NDArray[np.float64]
    distribution: NDArray[np.float64]


@dataclass(slots=True, eq=False)
class Run:
    """The result of `solve`. The fields from `x` to `field` are None unless `moments` was requested.

    Attributes
    ----------
    t
        The output times.
    field_energy
        W, the integral of the squared electric field over the box, without any drive.
    length
        The length of the box.
    grid
        The resolution that met the tolerance.
    estimated_error
        The relative change from the preceding, coarser run.
    x
        The centres of equal cells that span the box.
    density, velocity, pressure, heat_flux, field
        n, u, the second and third central moments, and E without any drive, each by `t` and `x`.
    phase_space
        A `PhaseSpace` if it was requested, and otherwise None.
    """

    t: NDArray[np.float64]
    field_energy: NDArray[np.float64]
    length: float
    grid: Grid
    estimated_error: float
    x: Values = None
    density: Values = None
    velocity: Values = None
    pressure: Values = None
    heat_flux: Values = None
    field: Values = None
    phase_space: Values = None


@dataclass(eq=False, repr=False)
class Check:
    """The verdict of a regression check. It is true if the check passed, so a test can assert it.

    Attributes
    ----------
    is_passed
        Whether `error` is within the tolerance.
    error
        The relative L2 error against the kinetic run.
    message
        The verdict and the scored span, as the command prints them.
    t
        The scored times.
    """

    is_passed: bool
    error: float
    message: str
    t: NDArray[np.float64]

    def __bool__(self) -> bool:
        return self.is_passed

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {'; '.join(self.message.splitlines())}>"


@dataclass(eq=False, repr=False)
class CurveCheck(Check):
    """The result of `check_curve`: a `Check`, with the host's and the solver's W at the times `t`."""

    field_energy: NDArray[np.float64]
    kinetic_field_energy: NDArray[np.float64]


@dataclass(eq=False, repr=False)
class MomentCheck(Check):
    """The result of `check_moments`: a `Check`, with the parts of its error.

    Attributes
    ----------
    errors_by_time
        The error at each of `t`, relative to the rms perturbation of the whole run.
    density_error, velocity_error, temperature_error
        The parts of `error`. Their squares sum to its square.
    """

    errors_by_time: NDArray[np.float64]
    density_error: float
    velocity_error: float
    temperature_error: float


@dataclass(slots=True, eq=False)
class LineResult:
    """The result of `LineClosure.evaluate`. For a batch, each array has a leading axis of lines.

    Attributes
    ----------
    heat_flux_divergence
        The term to subtract from the pressure's rate, in each cell.
    heat_flux
        The third central moment q, on the `cell_count` + 1 faces. The flux of thermal energy is q/2.
    perpendicular_heat_flux_divergence, perpendicular_heat_flux
        The same for the perpendicular pressure, or None if the closure is not magnetized.
    state_rate
        The state's time derivative, advection included.
    max_rate
        A bound on the closure's eigenvalues. Runge-Kutta methods of order 3 and 4 need dt <= 2/max_rate.
    flags
        The conditions that the call met.
    """

    heat_flux_divergence: NDArray[np.float64]
    heat_flux: NDArray[np.float64]
    perpendicular_heat_flux_divergence: NDArray[np.float64] | None
    perpendicular_heat_flux: NDArray[np.float64] | None
    state_rate: NDArray[np.float64]
    max_rate: float
    flags: LineFlags


@dataclass(slots=True)
class LineStatus:
    """The result of `LineClosure.advance`. The fields are those of `LineResult`."""

    max_rate: float
    flags: LineFlags
