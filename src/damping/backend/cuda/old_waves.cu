// Waves past the trained ages: the twin of damping/old_waves.rs.

INLINE ValueAndSlope evaluate_ramp(double x, double start, double width) {
  const double u = clamp((x - start) * (1 / width), 0, 1);
  return {smoothstep(u), 6 / width * u * (1 - u)};
}

INLINE ValueAndSlope evaluate_saturation(double x, double limit) {
  const double remainder = 1 - fmin(x * (1 / (3 * limit)), 1.0);
  return {limit * (1 - remainder * remainder * remainder), remainder * remainder};
}

INLINE double compute_standing_amplitude(double amplitude) { return fmin(amplitude * AMPLITUDE_FACTOR, 1.0); }

struct Decay {
  double log_energy, rate, old_wave_weight;
};

INLINE Decay compute_old_wave_decay(const Tables &tables, double rate, double amplitude, double t,
                                    const Decay &shifts) {
  const double bounce_frequency = sqrt(compute_standing_amplitude(amplitude));
  const double q = rate / (bounce_frequency + 1e-150);
  const double tau = bounce_frequency * t;
  const double saturation_start = OLD_T_END - SATURATION_PHASE_WIDTH;
  const ValueAndSlope saturated_phase = evaluate_saturation(fmax(tau - saturation_start, 0.0), SATURATION_PHASE_WIDTH);
  const Point point = {{sqrtf(float(clamp(q, OLD_Q[0], OLD_Q[1]))),
                        float(clamp(bounce_frequency, OLD_ROOT_AMPLITUDES[0], OLD_ROOT_AMPLITUDES[1]))},
                       fmin(tau, saturation_start) + saturated_phase.value};
  const ValueAndSlope interpolated = evaluate_table(tables.old_waves, point, true);

  const ValueAndSlope extrapolated_time = evaluate_saturation(t - PADDED_FAMILY.t_end, EXTRAPOLATION_DURATION);
  const double extrapolated_log_energy = (shifts.log_energy - 2 * shifts.rate * extrapolated_time.value) - 2 * rate * t;
  const double extrapolated_rate = shifts.rate * extrapolated_time.slope + rate;

  const double q_ratio = fmin(q * (1 / OLD_Q[0]), 1.0);
  const double trapped_log_energy =
      q_ratio * fmin(interpolated.value, 0.0) + (1 - q_ratio) * fmin(shifts.log_energy, 0.0);
  const double trapped_rate =
      interpolated.value < 0 ? q_ratio * -0.5 * interpolated.slope * saturated_phase.slope * bounce_frequency : 0;

  const double threshold_weight = smoothstep((OLD_Q[1] - q) * (1 / TRAPPING_THRESHOLD_WIDTH));
  const ValueAndSlope age_weight = evaluate_ramp(t, PADDED_FAMILY.t_end, BLEND_DURATION);
  const ValueAndSlope onset_weight =
      evaluate_ramp(tau, TRAPPING_ONSET_PHASES[0], TRAPPING_ONSET_PHASES[1] - TRAPPING_ONSET_PHASES[0]);
  const double weight = threshold_weight * age_weight.value * onset_weight.value;
  const double weight_slope = threshold_weight * (age_weight.slope * onset_weight.value +
                                                  age_weight.value * onset_weight.slope * bounce_frequency);
  return {(1 - weight) * extrapolated_log_energy + weight * trapped_log_energy,
          (1 - weight) * extrapolated_rate + weight * trapped_rate -
              0.5 * weight_slope * (trapped_log_energy - extrapolated_log_energy),
          weight};
}
