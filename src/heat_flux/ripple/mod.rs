//! The ripple closure: the heat flux of a three-moment electron fluid. The manual is `docs/closure.md`.
//!
//! p is the electrons' P_xx and q = m∫(v − u)³ f dv. With θ = δp − T δn, each Fourier mode has
//!
//! ```text
//! ∂x q = (c₂ − 3) p ∂x u − h + (ν θ + a p ∂x u + b h),
//! ∂t h = −(c₁ − d₁c₂) p ∂x u − d₁ h − d₀ θ,
//! ```
//!
//! where h is the closure's own field. Linear theory fixes c₁, c₂, d₀ and d₁. The network gives ν, a and
//! b for each wave, as functions of its age, from the initial spectrum.
//!
//! Every call is pure: the host owns h and the history, so it can checkpoint them and redo a step.
//!
//! ```
//! use landau::Units;
//! use landau::heat_flux::{Closure, Line, LineOutput, Workspace, evaluate};
//!
//! let n: Vec<f64> = (0..32).map(|i| 1.0 + 0.01 * (std::f64::consts::TAU * i as f64 / 32.0).cos()).collect();
//! let u = vec![0.0; 32];
//! let p = n.clone();
//! let h = vec![0.0; 32];
//! let line = Line::new(18.0, &n, &u, &p);
//! let history = Closure::linear(Units::NORMALISED).start(&line)?;
//!
//! let mut q = vec![0.0; 32];
//! let mut h_rate = vec![0.0; 32];
//! let mut workspace = Workspace::default();
//! let out = LineOutput { heat_flux: Some((&mut q).into()), h_rate: Some((&mut h_rate).into()), ..Default::default() };
//! let report = evaluate(&history, 0.0, &line, (&h).into(), out, &mut workspace)?;
//! assert_eq!(report.flags, 0);
//! # Ok::<(), landau::Error>(())
//! ```

mod background;
pub mod flags;
mod history;
pub(crate) mod line;
pub(crate) mod linear;
mod linearity;
mod modes;
mod operator;
mod spectrum;
mod weight;

use std::sync::Arc;

pub use background::Background;
pub use history::{HISTORY_VERSION, MAX_HISTORY_LENGTH};
pub use line::{Line, LineOutput, MAX_CELLS, MIN_CELLS, Workspace, evaluate};
pub use modes::{Coefficients, ModeRates, coefficients};
pub use spectrum::{Ripple, Spectrum};

use crate::host::FpEnvironmentGuard;
use crate::network::{Family, ModelFile, Network, SpectrumFamily};
use crate::{Error, Result, Units};
use operator::Operator;

/// A closure in a host's units. One serves any number of lines and threads.
#[derive(Clone)]
pub struct Closure {
    units: Units,
    operator: Option<Arc<Operator>>,
}

/// The stability bounds and flags of one evaluation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Report {
    /// A bound on every rate in the closed equations, per unit time, for spectral and centred differences.
    /// A Runge-Kutta method of order 3 or 4 is stable at a step of 2/`max_rate`. The bound covers plasma
    /// oscillations if the largest kλ_D is at least 0.01.
    pub max_rate: f64,
    /// The largest speed of a signal relative to the fluid, in place of the adiabatic √(3p/mn).
    pub signal_speed: f64,
    /// 0, or bits of [`flags`].
    pub flags: u8,
}

impl Closure {
    /// The closure of linear theory: exact for weak Langmuir waves at every kλ_D, and for slow motions.
    pub fn linear(units: Units) -> Self {
        Self { units, operator: None }
    }

    /// [`Self::learned`], for a model file that has no engine.
    pub fn from_file(model: &ModelFile, units: Units) -> Result<Self> {
        let _fp_guard = FpEnvironmentGuard::new();
        let (Family::Spectrum(family), Some(network)) = (&model.metadata.problem, &model.network) else {
            let name = &model.metadata.name;
            return Err(Error::Model(format!(
                "the model `{name}` holds no heat-flux closure: use `closure`"
            )));
        };
        Self::from_network(family, network, units)
    }

    pub(crate) fn from_network(family: &SpectrumFamily, network: &Network, units: Units) -> Result<Self> {
        Ok(Self { units, operator: Some(Arc::new(Operator::new(family, network)?)) })
    }

    /// The history of a run that starts from this line. Times count from here.
    pub fn start(&self, line: &Line) -> Result<Vec<f64>> {
        let _fp_guard = FpEnvironmentGuard::new();
        let (background, drift, ripples) = line::analyse_line(line)?;
        self.start_from_spectrum(&Spectrum { background, drift, ripples: &ripples })
    }
}
