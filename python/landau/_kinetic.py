"""The kinetic solver, and the regression checks against it."""

from collections.abc import Iterable
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from ._inputs import CaseOptions, Profile
from ._landau import Case
from ._results import CurveCheck, MomentCheck, Run


def solve(
    modes: Iterable[ArrayLike] = (),
    *,
    t_end: float,
    output_step: float = 0.1,
    t: ArrayLike | None = None,
    tolerance: float = 1e-4,
    tail_tolerance: float | None = None,
    moments: bool = False,
    phase_space: bool = False,
    temperature: float = 1.0,
    length: float | None = None,
    travelling: bool = False,
    beam_speed: float = 0.0,
    drives: Iterable[ArrayLike] = (),
    species: Literal["electron", "ion"] = "electron",
    temperature_ratio: float | None = None,
    profile: Profile | None = None,
    device: str = "cpu",
    thread_count: int | None = None,
) -> Run:
    """Solve the Vlasov-Poisson equations in a periodic box, with n = e = m = epsilon_0 = 1.

    The solver refines its grid until two runs agree. It releases the GIL, and Ctrl-C stops it.

    Parameters
    ----------
    modes
        The density perturbation, as a list of `Mode` or (wavenumber, amplitude[, phase]).
    t_end
        The last time.
    output_step
        The time between outputs. It does not change the run.
    t
        Output times from 0 to `t_end`, in any order. They replace those of `output_step`.
    tolerance
        The relative L2 error allowed in the field energy, and in the moments if they are requested.
    tail_tolerance
        The rms error allowed in the logarithm of the field energy, for a wave that decays far.
    moments
        Adds n, u, p, q and E against t and x to the result.
    phase_space
        Adds the distribution function at `t_end` to the result.
    temperature
        That of the kinetic species.
    length
        The box's length. The default is the profile's period, or the shortest that holds each mode and drive.
    travelling
        Gives each mode the drift that makes it a travelling wave.
    beam_speed
        Splits the particles into two equal beams at plus and minus this speed.
    drives
        External fields, as a list of `Drive` or (wavenumber, amplitude, frequency[, duration[, phase]]).
    species, temperature_ratio
        Electrons among fixed ions, or ions among Boltzmann electrons with T_e/T_i = `temperature_ratio`.
    profile
        The initial n, u and T, to which the modes are added.
    device
        "cpu", "cuda" or "cuda:N".
    thread_count
        The number of threads, which does not change the result. The default is one for each core.

    Raises
    ------
    TypeError, ValueError
        For an invalid argument, or a tolerance that cannot be reached within the solver's limits.
    RuntimeError
        If the device cannot start.
    """
    case = Case(
        modes=modes,
        temperature=temperature,
        length=length,
        travelling=travelling,
        beam_speed=beam_speed,
        drives=drives,
        species=species,
        temperature_ratio=temperature_ratio,
        profile=profile,
        device=device,
        thread_count=thread_count,
    )
    return case.solve(t_end, output_step, t, tolerance, tail_tolerance, moments, phase_space)


def check_curve(
    t: ArrayLike,
    field_energy: ArrayLike,
    *,
    t_end: float | None = None,
    tolerance: float | None = None,
    **case: Unpack[CaseOptions],
) -> CurveCheck:
    """Score a fluid code's field energy against the kinetic run, and return a verdict to assert.

    Parameters
    ----------
    t
        The code's output times. One that does not increase marks a restart, and replaces those from it on.
    field_energy
        The integral of the squared electric field over the box at each time, with no factor of 1/2.
    t_end
        The end of the scored span, which `t` must cover. The default is the last time, so a run that stopped
        early can pass without it.
    tolerance
        The largest relative L2 error that passes. The default is 0.01.
    **case
        The initial state and the device, as in `solve`.

    Raises
    ------
    TypeError, ValueError
        For an invalid argument, such as a curve that is not finite or has a gap of over a fifth of the span.

    Examples
    --------
    >>> assert landau.check_curve(t, field_energy, modes=[(0.35, 0.1)], t_end=40, tolerance=0.02)
    """
    return Case(**case).check_curve(t, field_energy, t_end, tolerance)


def check_moments(
    t: ArrayLike,
    x: ArrayLike,
    density: ArrayLike,
    velocity: ArrayLike,
    pressure: ArrayLike,
    *,
    t_end: float | None = None,
    tolerance: float | None = None,
    **case: Unpack[CaseOptions],
) -> MomentCheck:
    """Score a fluid code's n, u and p against the kinetic run, and return a verdict to assert.

    The error is relative to the kinetic perturbation, in the norm 2 dn**2 + du**2 + dT**2/2 over all samples.

    Parameters
    ----------
    x
        At least 4 positions with any spacing, or an array of them for each time.
    density, velocity, pressure
        Arrays by time and position.
    t, t_end, tolerance, **case
        As in `check_curve`.
    """
    return Case(**case).check_moments(t, x, (density, velocity, pressure), t_end, tolerance)
