// The criteria behind the flags: the twin of damping/validity.rs.

INLINE bool is_relativistic(const Plasma &plasma) {
  const double thermal_energy_ratio = square(plasma.thermal_velocity * INVERSE_LIGHT_SPEED);
  const bool has_fast_resonance = thermal_energy_ratio * square(square(fmin(plasma.frequency, 2.0))) >
                                  MAX_RESONANCE_CORRECTION * square(square(fmin(plasma.k, 1.0)));
  return thermal_energy_ratio > MAX_THERMAL_ENERGY_RATIO ||
         (has_fast_resonance && plasma.damping_rate > NEGLIGIBLE_RATE);
}

INLINE bool is_trapped(double rate, double amplitude, double t) {
  const double bounce_frequency = sqrt(compute_standing_amplitude(amplitude));
  return bounce_frequency * t > TRAPPING_PHASE && 2 * bounce_frequency > TRAPPING_PHASE * rate &&
         rate > NEGLIGIBLE_RATE;
}

INLINE unsigned char compute_flags(const Plasma &plasma, double amplitude, double t) {
  const bool is_long = plasma.k * RANGE_TOLERANCE_FACTOR < FAMILY.wavenumber[0];
  const bool is_short = plasma.k > FAMILY.wavenumber[1] * RANGE_TOLERANCE_FACTOR;
  const double trained_limit = get_amplitude_limit(FAMILY, plasma.k) * RANGE_TOLERANCE_FACTOR;
  const double limit = is_long    ? MAX_LINEAR_AMPLITUDES[0]
                       : is_short ? fmin(MAX_LINEAR_AMPLITUDES[1], trained_limit)
                                  : trained_limit;
  const bool is_outside = is_long || is_short || t > FAMILY.t_end * RANGE_TOLERANCE_FACTOR;
  const bool is_extrapolated = amplitude > limit || (is_outside && is_trapped(plasma.damping_rate, amplitude, t));
  return (is_extrapolated ? EXTRAPOLATED : 0) | (is_relativistic(plasma) ? RELATIVISTIC : 0);
}
