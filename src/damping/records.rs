//! The fields of the query and of `advance`, in every language. A new field goes last in its list.
//! Run `make header` after a change.

use crate::host::record;

record! {
    /// A cell that holds a Langmuir wave, in the model's units.
    pub struct Cell;
    /// The fields of [`Cell`], for many cells. An optional field that is left out is 0.
    #[derive(Clone, Copy)]
    pub struct Cells(RawCells);
    inputs {
        /// The electron density n.
        density: Required<f64>,
        /// The electron temperature T = P_xx/n.
        temperature: Required<f64>,
        /// k. Its sign only affects `group_velocity`.
        wavenumber: Required<f64>,
        /// A = δn/n when the wave was excited; 0 for linear theory.
        amplitude: Optional<f64>,
        /// The time since the wave was excited.
        age: Optional<f64>,
    }
}

record! {
    /// The result of the damping query for one cell, in the model's units.
    pub struct Damping;
    /// Output arrays for the fields of [`Damping`]. A field that is left out is not computed.
    #[derive(Default)]
    pub struct DampingArrays(RawDamping);
    outputs {
        /// γ: positive when the wave decays, and negative while trapped electrons return energy.
        damping_rate: Output<f64>,
        /// ω, with the shift that trapping causes.
        frequency: Output<f64>,
        /// U, per volume and smooth over wave periods: dU/dt = −2γU.
        wave_energy: Output<f64>,
        /// 2γU, the power per volume that the electrons gain.
        heating_rate: Output<f64>,
        /// ε0⟨E²⟩/2, oscillations included.
        field_energy_density: Output<f64>,
        @swapped_in_arrays {
            /// e/√(1 + e²), where e is the relative L2 error of linear theory's field energy for this wave.
            kinetic_score: Output<f64>,
            /// Bits from [`flags`](crate::flags).
            flags: Output<u8>,
        }
        /// dω/dk of the Landau root, relative to the electrons. It has the sign of `wavenumber`.
        group_velocity: Output<f64>,
    }
}

record! {
    /// A cell's plasma during a time step, in the model's units.
    pub struct StepCell;
    /// The fields of [`StepCell`], for many cells. An optional field that is left out is 0.
    #[derive(Clone, Copy)]
    pub struct StepCells(RawStepCells);
    inputs {
        /// The electron density n.
        density: Required<f64>,
        /// The electron temperature T = P_xx/n.
        temperature: Required<f64>,
        /// k. Its sign is ignored.
        wavenumber: Required<f64>,
        /// Wave energy per volume that is added at the step's start.
        injected_energy: Optional<f64>,
        /// Wave energy per volume and time that is added throughout the step.
        injected_power: Optional<f64>,
    }
}

record! {
    /// A cell's wave. All three fields are per volume and never negative, and all 0 means no wave.
    ///
    /// The second and third are weighted by the energy, so any sum of states with positive weights is a
    /// state: that of a wave of the mean age and decay.
    pub struct WaveState;
    /// The fields of [`WaveState`], for many cells. They are updated in place.
    pub struct WaveStates(RawWaveStates);
    outputs {
        /// The wave energy U.
        energy: State<f64>,
        /// U ∫ω_p dt, over the wave's life.
        weighted_age: State<f64>,
        /// U ln(U0/U).
        weighted_decay: State<f64>,
    }
}

record! {
    /// The result of a time step for one cell.
    pub struct Advanced;
    /// Output arrays for the fields of [`Advanced`]. A field that is left out is not computed.
    #[derive(Default)]
    pub struct StepArrays(RawStepResults);
    outputs {
        /// The energy per volume that the electrons gained. It is negative while trapped electrons
        /// return energy, but never by more than the wave has given them.
        heat: Output<f64>,
        /// As in [`Damping`], but fading to 0 once the wave has decayed.
        kinetic_score: Output<f64>,
        /// Bits from [`flags`](crate::flags).
        flags: Output<u8>,
    }
}
