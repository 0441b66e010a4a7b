// W/W(0), oscillations included: the twin of damping/waveform.rs and plasma/transient.rs.

INLINE double compute_root_weight(double k, double t) {
  const double k_fourth = square(fmin(k * k, 1e6));
  return 1 - k_fourth / (k_fourth + HALF_WEIGHT_K4) * (1 - smoothstep(0.5 * (k * t) - 1));
}

INLINE ValueAndSlope interpolate_transient(const Tables &tables, double k, double t) {
  const Interval i = locate_interval(TRANSIENT_AXES[0], log(clamp(k, TRANSIENT_RANGE[0], TRANSIENT_RANGE[1])));
  const Interval j = locate_interval(TRANSIENT_AXES[1], k * t);
  const Float4 k_weights = compute_weights(i.fraction);
  const Float4 t_weights = compute_weights(j.fraction);
  float sums[2] = {};
#pragma unroll
  for (int term = 0; term < 16; ++term) {
    const float *coefficients =
        tables.transient + 2 * ((i.first + term / 4) * (TRANSIENT_AXES[1].count + 2) + j.first + term % 4);
    const float weight = k_weights.values[term / 4] * t_weights.values[term % 4];
    sums[0] += weight * coefficients[0], sums[1] += weight * coefficients[1];
  }
  const double scale = square(fmin(k * (1 / TRANSIENT_RANGE[0]), 1.0)) * smoothstep(TRANSIENT_END - k * t);
  return {scale * sums[0], scale * k * sums[1]};
}

INLINE double compute_field_energy_ratio(const Tables &tables, const Plasma &plasma, double amplitude, double t,
                                         double log_energy, double envelope, double frequency) {
  const double k = plasma.k;
  const double table_weight = smoothstep_between(k, TRANSIENT_RANGE[1], 0.5 * TRANSIENT_RANGE[1]);
  const double network_weight =
      smoothstep_between(amplitude, BLEND_AMPLITUDES[0], BLEND_AMPLITUDES[1]) *
      smoothstep_between(envelope * envelope, BLEND_ENERGY_RATIOS[0], BLEND_ENERGY_RATIOS[1]) *
      smoothstep_between(k, PADDED_FAMILY.wavenumber[0], FAMILY.wavenumber[0]) *
      smoothstep_between(k, PADDED_FAMILY.wavenumber[1], FAMILY.wavenumber[1]) *
      smoothstep_between(t, PADDED_FAMILY.t_end, FAMILY.t_end);
  const double network_ratio =
      network_weight > 0 ? fmaxf(evaluate_table(tables.field_energy, prepare_lookup_inputs(k, amplitude, t)), 0.0f) : 0;
  if (network_weight == 1)
    return network_ratio;

  const Double2 row = interpolate_row(tables, k, 1);
  const double scale = 2 * envelope * compute_root_weight(k, t) * table_weight;
  const double re = scale * fma(row.first - 0.5, compute_long_wave_factor(k), 0.5);
  const double im = scale * row.second;
  double sine, cosine;
  sincospi(clamp(frequency * t, -1e15, 1e15) * (1 / PI), &sine, &cosine);
  double s = re * cosine + im * sine;
  double slope = frequency * (im * cosine - re * sine) - plasma.damping_rate * s;
  if (k * t < TRANSIENT_END) {
    const double gain = clamped_exp(fmin(0.5 * log_energy + plasma.damping_rate * t, MAX_LOG_TRANSIENT_GAIN));
    const double free_streaming = (1 - table_weight) * clamped_exp(-0.5 * square(k * t));
    const ValueAndSlope transient = interpolate_transient(tables, k, t);
    s += gain * (table_weight * transient.value + free_streaming);
    slope += gain * (table_weight * transient.slope - k * (k * t) * free_streaming);
  }
  const double quadrature = DRIFT * plasma.frequency / (1 + k * k) * slope;
  return (1 - network_weight) * (s * s + quadrature * quadrature) + network_weight * network_ratio;
}
