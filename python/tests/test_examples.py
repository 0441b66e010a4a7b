"""The examples draw their figures, and get the known physics."""

import re
import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest
from line_cases import ROOT

import landau


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    def run(name):
        variables = runpy.run_path(ROOT / f"python/examples/{name}.py")
        assert plt.imread(f"{name}.png").std() > 0.05
        return variables

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield run
    plt.close("all")


def test_fluid_code_matches_kinetic_solution(run_example):
    assert run_example("fluid_code")["check"]


def test_ion_sound_has_roots_of_dispersion_relation(run_example):
    variables = run_example("ion_sound")
    # T_i/T_e + ∫ s exp(iωs − s²/2) ds = 0, with ω in units of k v_ti.
    s = np.linspace(0, 14, 20_001)
    integrals = np.trapezoid(s * np.exp(1j * variables["frequencies"][:, None] * s - s**2 / 2), s)
    np.testing.assert_allclose(integrals * variables["ratios"], -1, rtol=1e-3)


def test_damping_map_is_in_si_units(run_example):
    variables = run_example("damping_map")
    plasma_frequency = 56.4146 * np.sqrt(variables["density"])
    debye_length = 7433.94 * np.sqrt(variables["temperature"][:, None] / variables["density"])
    root = landau.find_landau_root(2 * np.pi / variables["wavelength"] * debye_length)
    assert variables["damping_rate"].count() > 10_000
    np.testing.assert_allclose(variables["damping_rate"], plasma_frequency * root.damping_rate, rtol=1e-3)


def test_manual_listings_run():
    page = (ROOT / "docs/python.md").read_text().split("## Tensor closure")[0]
    listings = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    variables = {}
    exec("\n".join(listings), variables)  # noqa: S102
    run, ions = variables["run"], variables["ions"]
    variables["test_field_energy"](run.t, run.field_energy)
    variables["test_moments"](ions.t, ions.x, ions.density, ions.velocity, ions.pressure)
