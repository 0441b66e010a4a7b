"""Kinetic Landau damping and heat flux for fluid plasma codes, on NumPy arrays.

Model                        the damping, frequency and energy of Langmuir waves, cell by cell
LineClosure, TensorClosure   the heat flux for a fluid code
find_landau_root             the linear dispersion relation
solve                        the kinetic solver
check_curve, check_moments   regression checks of a fluid code against that solver
"""

from ._inputs import CaseOptions, Drive, Mode, Profile, Units
from ._kinetic import check_curve, check_moments, solve
from ._landau import LineClosure, Model, TensorClosure, TensorStep, __version__, find_landau_root
from ._results import (
    Advanced,
    Check,
    CurveCheck,
    Damping,
    Flags,
    Grid,
    LineFlags,
    LineResult,
    LineStatus,
    MomentCheck,
    PhaseSpace,
    Prediction,
    Root,
    Run,
    TensorFlags,
)

__all__ = [
    "Advanced",
    "CaseOptions",
    "Check",
    "CurveCheck",
    "Damping",
    "Drive",
    "Flags",
    "Grid",
    "LineClosure",
    "LineFlags",
    "LineResult",
    "LineStatus",
    "Mode",
    "Model",
    "MomentCheck",
    "PhaseSpace",
    "Prediction",
    "Profile",
    "Root",
    "Run",
    "TensorClosure",
    "TensorFlags",
    "TensorStep",
    "Units",
    "__version__",
    "check_curve",
    "check_moments",
    "find_landau_root",
    "solve",
]
