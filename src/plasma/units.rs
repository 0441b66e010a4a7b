//! A host's unit system.

use std::f64::consts::PI;
use std::str::FromStr;

use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::{Error, Result};

/// The constants that fix a unit system: ω_p² = n e²/(m ε0) and v_th² = T/m.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Units {
    charge: f64,
    mass: f64,
    permittivity: f64,
    temperature_unit: f64,
    light_speed: Option<f64>,
}

// CODATA 2022.
const CHARGE: f64 = 1.602_176_634e-19;
const MASS: f64 = 9.109_383_713_9e-31;
const PERMITTIVITY: f64 = 8.854_187_818_8e-12;
const LIGHT_SPEED: f64 = 299_792_458.0;

impl Units {
    /// e = m = ε0 = 1.
    pub const NORMALISED: Self =
        Self { charge: 1.0, mass: 1.0, permittivity: 1.0, temperature_unit: 1.0, light_speed: None };
    /// SI, with T in joules.
    pub const SI: Self = Self {
        charge: CHARGE,
        mass: MASS,
        permittivity: PERMITTIVITY,
        temperature_unit: 1.0,
        light_speed: Some(LIGHT_SPEED),
    };
    /// SI, with T in eV. Energies and pressures are still in joules per cubic metre.
    pub const SI_EV: Self = Self { temperature_unit: CHARGE, ..Self::SI };
    /// Gaussian, with T in ergs.
    pub const CGS: Self = Self {
        charge: 4.803_204_712_570_263e-10,
        mass: 1e3 * MASS,
        permittivity: 0.25 / PI,
        temperature_unit: 1.0,
        light_speed: Some(1e2 * LIGHT_SPEED),
    };

    /// A host's own units, with T an energy. The charge's sign is ignored.
    ///
    /// Constants within 1% of those of [`Self::SI`] or [`Self::CGS`] imply that system's speed of light.
    pub fn custom(charge: f64, mass: f64, permittivity: f64) -> Result<Self> {
        let _fp_guard = FpEnvironmentGuard::new();
        for (name, value) in [("charge", charge.abs()), ("mass", mass), ("permittivity", permittivity)] {
            require!(
                !crate::numerics::is_nan(value) && (1e-35..=1e35).contains(&value),
                Input,
                "the {name} must be positive, from 1e-35 to 1e35, not {value}"
            );
        }
        let charge = charge.abs();
        let has_same_constants = |system: &Self| {
            [charge / system.charge, mass / system.mass, permittivity / system.permittivity]
                .iter()
                .all(|ratio| (ratio - 1.0).abs() < 0.01)
        };
        let system = [Self::SI, Self::CGS].into_iter().find(has_same_constants);
        let light_speed = system.and_then(|system| system.light_speed);
        Ok(Self { charge, mass, permittivity, temperature_unit: 1.0, light_speed })
    }

    /// e.
    pub const fn charge(&self) -> f64 {
        self.charge
    }

    /// m.
    pub const fn mass(&self) -> f64 {
        self.mass
    }

    /// ε0, which is 1/4π in Gaussian units.
    pub const fn permittivity(&self) -> f64 {
        self.permittivity
    }

    /// The energy of one unit of T: e in `si-ev`, and otherwise 1.
    pub const fn temperature_unit(&self) -> f64 {
        self.temperature_unit
    }

    /// c, or `None` if the units do not determine it.
    pub const fn light_speed(&self) -> Option<f64> {
        self.light_speed
    }

    /// ω_p at this density.
    pub fn plasma_frequency(&self, density: f64) -> f64 {
        FpEnvironmentGuard::run(|| density.sqrt() * (self.charge / (self.mass * self.permittivity).sqrt()))
    }

    /// v_th = √(T/m), which is ω_p λ_D.
    pub fn thermal_speed(&self, temperature: f64) -> f64 {
        FpEnvironmentGuard::run(|| temperature.sqrt() * (self.temperature_unit / self.mass).sqrt())
    }
}

impl Default for Units {
    fn default() -> Self {
        Self::NORMALISED
    }
}

impl FromStr for Units {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "normalised" | "normalized" => Ok(Self::NORMALISED),
            "si" => Ok(Self::SI),
            "si-ev" => Ok(Self::SI_EV),
            "cgs" => Ok(Self::CGS),
            _ => Err(Error::Input(format!("unknown units `{name}`: use normalised, si, si-ev or cgs"))),
        }
    }
}
