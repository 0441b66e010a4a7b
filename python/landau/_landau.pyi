import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self, SupportsFloat, SupportsIndex, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._inputs import Units
from ._results import (
    Advanced,
    CurveCheck,
    Damping,
    LineResult,
    LineStatus,
    MomentCheck,
    Prediction,
    Root,
    Run,
    TensorFlags,
    Values,
)

__all__ = ["Case", "LineClosure", "Model", "TensorClosure", "TensorStep", "__version__", "find_landau_root"]
__version__: str

_Array: TypeAlias = NDArray[np.float64]
_Boundary: TypeAlias = Literal["periodic", "wall", "open"]
_TensorBoundary: TypeAlias = Literal["periodic", "wall"]
_AllGather: TypeAlias = Callable[[_Array, _Array], object]
_ModelSource: TypeAlias = str | os.PathLike[str] | bytes
_Engine: TypeAlias = Literal["table", "ort", "ort-cuda", "cuda"]
_Units: TypeAlias = Literal["normalised", "normalized", "si", "si-ev", "cgs"] | Units

def find_landau_root(wavenumber: ArrayLike) -> Root: ...

@final
class Model:
    def __new__(
        cls,
        name: _ModelSource = "damping",
        engine: _Engine | None = None,
        units: _Units = "normalised",
        *,
        gpu: SupportsIndex | None = None,
    ) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def engine(self) -> _Engine: ...
    @property
    def units(self) -> _Units: ...
    @property
    def sha256(self) -> str: ...
    @property
    def metadata(self) -> dict[str, Any]: ...
    def damping(
        self,
        density: ArrayLike,
        temperature: ArrayLike,
        wavenumber: ArrayLike,
        amplitude: ArrayLike = 0.0,
        age: ArrayLike = 0.0,
        *,
        outputs: str | Iterable[str] | None = None,
        out: Damping | None = None,
    ) -> Damping: ...
    def create_state(self, shape: SupportsIndex | Sequence[SupportsIndex] = ()) -> _Array: ...
    def advance(
        self,
        dt: SupportsFloat,
        density: ArrayLike,
        temperature: ArrayLike,
        wavenumber: ArrayLike,
        state: _Array,
        *,
        injected_energy: ArrayLike = 0.0,
        injected_power: ArrayLike = 0.0,
        outputs: str | Iterable[str] | None = None,
        out: Advanced | None = None,
    ) -> Advanced: ...
    def find_wavenumber(self, density: ArrayLike, temperature: ArrayLike, frequency: ArrayLike) -> Values: ...
    def predict(
        self,
        t: ArrayLike,
        *,
        temperature: ArrayLike = 1.0,
        wavenumber: ArrayLike = 0.0,
        amplitude: ArrayLike = 0.0,
    ) -> Prediction: ...
    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]: ...

@final
class Case:
    def __new__(
        cls,
        *,
        modes: object = None,
        temperature: object = None,
        length: object = None,
        travelling: bool = False,
        beam_speed: object = None,
        drives: object = None,
        species: object = None,
        temperature_ratio: object = None,
        profile: object = None,
        device: object = None,
        thread_count: object = None,
    ) -> Self: ...
    def solve(
        self,
        t_end: object,
        output_step: object,
        t: object,
        tolerance: object,
        tail_tolerance: object,
        moments: bool,
        phase_space: bool,
    ) -> Run: ...
    def check_curve(
        self, t: object, field_energy: object, t_end: object, tolerance: object
    ) -> CurveCheck: ...
    def check_moments(
        self, t: object, x: object, fields: Sequence[object], t_end: object, tolerance: object
    ) -> MomentCheck: ...

@final
class LineClosure:
    def __new__(
        cls,
        cell_count: SupportsIndex,
        cell_width: ArrayLike,
        boundary: _Boundary | tuple[_Boundary, _Boundary] = "periodic",
        model: _ModelSource | None = None,
        *,
        is_magnetized: bool = False,
        rank: SupportsIndex = 0,
        rank_count: SupportsIndex = 1,
    ) -> Self: ...
    @property
    def cell_count(self) -> int: ...
    @property
    def cell_width(self) -> float | _Array: ...
    @property
    def boundary(self) -> tuple[_Boundary, _Boundary]: ...
    @property
    def is_magnetized(self) -> bool: ...
    @property
    def rank(self) -> int: ...
    @property
    def rank_count(self) -> int: ...
    @property
    def state_len(self) -> int: ...
    def create_state(self, line_count: SupportsIndex | None = None) -> _Array: ...
    def evaluate(
        self,
        mass_density: ArrayLike,
        velocity: ArrayLike,
        pressure: ArrayLike,
        state: ArrayLike,
        *,
        perpendicular_pressure: ArrayLike | None = None,
        magnetic_field: ArrayLike | None = None,
        collision_rate: ArrayLike | None = None,
        area: ArrayLike | None = None,
        all_gather: _AllGather | None = None,
        out: LineResult | None = None,
    ) -> LineResult: ...
    def advance(
        self,
        dt: SupportsFloat,
        mass_density: ArrayLike,
        velocity: ArrayLike,
        pressure: _Array,
        state: _Array,
        *,
        perpendicular_pressure: _Array | None = None,
        magnetic_field: ArrayLike | None = None,
        collision_rate: ArrayLike | None = None,
        area: ArrayLike | None = None,
        all_gather: _AllGather | None = None,
    ) -> LineStatus: ...
    def save_state(self, state: ArrayLike) -> bytes: ...
    def load_state(self, data: bytes | bytearray, state: _Array) -> None: ...
    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]: ...

@final
class TensorStep: ...

@final
class TensorClosure:
    def __new__(
        cls,
        shape: SupportsIndex | Sequence[SupportsIndex],
        lengths: ArrayLike,
        boundary: _TensorBoundary | Sequence[_TensorBoundary] = "periodic",
        *,
        guide_field: ArrayLike | None = None,
        is_column_major: bool = False,
    ) -> Self: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def lengths(self) -> tuple[float, ...]: ...
    @property
    def boundary(self) -> tuple[_TensorBoundary, ...]: ...
    @property
    def guide_field(self) -> tuple[float, float, float] | None: ...
    @property
    def is_column_major(self) -> bool: ...
    @property
    def state_len(self) -> int: ...
    def create_state(self) -> _Array: ...
    def advance(self, dt: SupportsFloat, moments: _Array, state: _Array) -> TensorFlags: ...
    def get_mode_state_len(self, mode_count: SupportsIndex) -> int: ...
    def begin_step(
        self,
        dt: SupportsFloat,
        moments: _Array,
        *,
        rank: SupportsIndex = 0,
        rank_count: SupportsIndex = 1,
        all_gather: _AllGather | None = None,
    ) -> tuple[TensorStep, _Array]: ...
    def advance_modes(
        self, step: TensorStep, mode_indices: ArrayLike, spectra: ArrayLike, state: _Array
    ) -> NDArray[np.complex128]: ...
    def finish_step(self, step: TensorStep, fields: ArrayLike, moments: _Array) -> TensorFlags: ...
    def save_state(self, state: ArrayLike) -> bytes: ...
    def load_state(self, data: bytes | bytearray, state: _Array) -> None: ...
    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]: ...
