"""The types of structured arguments."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, NotRequired, TypedDict

from numpy.typing import ArrayLike


class Units(NamedTuple):
    """The electron's charge and mass and the vacuum permittivity in the caller's units, where T is an energy."""

    charge: float
    mass: float
    permittivity: float


class Mode(NamedTuple):
    """The term amplitude cos(wavenumber x + phase) of the initial density. A plain tuple serves too."""

    wavenumber: float
    amplitude: float
    phase: float = 0.0


class Drive(NamedTuple):
    """The external field amplitude cos(wavenumber x - frequency t + phase). A plain tuple serves too.

    With a finite `duration`, it is multiplied by sin(pi t/duration)**2 until then, and is zero afterwards.
    """

    wavenumber: float
    amplitude: float
    frequency: float
    duration: float = math.inf
    phase: float = 0.0


class Profile(TypedDict):
    """An initial state at equally spaced `x` over one period. The other entries broadcast to `x`.

    `background_density` is neutralised, and held by a static force. Its default is the mean density. Any
    mapping or structured array with these keys serves too.
    """

    x: ArrayLike
    density: ArrayLike
    velocity: ArrayLike
    temperature: ArrayLike
    background_density: NotRequired[ArrayLike]


class CaseOptions(TypedDict, total=False):
    """The keywords of `solve` that the regression checks take too."""

    modes: Iterable[ArrayLike]
    temperature: float
    length: float | None
    travelling: bool
    beam_speed: float
    drives: Iterable[ArrayLike]
    species: Literal["electron", "ion"]
    temperature_ratio: float | None
    profile: Profile | None
    device: str
    thread_count: int | None
