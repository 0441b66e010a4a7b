//! The inputs and outputs of a wave model's network, for one block of cells.

/// Which of the network's outputs a caller needs, besides γ's.
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestedOutputs {
    pub energy: bool,
    pub frequency: bool,
    pub field_energy: bool,
    pub linear_error: bool,
}

/// Points inside the trained range and its margin, in Debye units, and the network's outputs there.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lookup<const N: usize> {
    pub k: [f32; N],
    pub amplitude: [f32; N],
    /// In double precision, so that ln U is smooth over short time steps.
    pub t: [f64; N],
    pub single_t: [f32; N],
    /// The caller ignores W where the shift of ln U is not above this, so an engine may skip it.
    pub waveform_threshold: [f32; N],
    pub log_energy_shift: [f32; N],
    pub damping_rate_shift: [f32; N],
    pub frequency_shift: [f32; N],
    pub field_energy_ratio: [f32; N],
    pub linear_error: [f32; N],
    /// Whether any age was clamped. Such a wave's γ depends on the shift of ln U too.
    pub has_old_wave: bool,
}

impl<const N: usize> Lookup<N> {
    pub const ZERO: Self = Self {
        k: [0.0; N],
        amplitude: [0.0; N],
        t: [0.0; N],
        single_t: [0.0; N],
        waveform_threshold: [0.0; N],
        log_energy_shift: [0.0; N],
        damping_rate_shift: [0.0; N],
        frequency_shift: [0.0; N],
        field_energy_ratio: [0.0; N],
        linear_error: [0.0; N],
        has_old_wave: false,
    };

    /// Each output array, with its name in the network.
    pub fn list_outputs(&mut self) -> [(&'static str, &mut [f32; N]); 5] {
        use crate::network::output;
        [
            (output::LOG_ENERGY_SHIFT, &mut self.log_energy_shift),
            (output::DAMPING_RATE_SHIFT, &mut self.damping_rate_shift),
            (output::FREQUENCY_SHIFT, &mut self.frequency_shift),
            (output::FIELD_ENERGY_RATIO, &mut self.field_energy_ratio),
            (output::LINEAR_ERROR, &mut self.linear_error),
        ]
    }
}
