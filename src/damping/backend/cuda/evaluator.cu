// One cell's nonlinear wave: the twin of damping/evaluator.rs, which explains the formulas.

INLINE double get_amplitude_limit(const Family &family, double k) {
  return fmin(family.max_amplitude, family.max_amplitude_per_wavenumber * k);
}

INLINE double compute_energy_to_field_ratio(double frequency) { return 1 + DRIFT * frequency * frequency; }

INLINE Point prepare_lookup_inputs(double k, double amplitude, double t) {
  k = clamp(k, PADDED_FAMILY.wavenumber[0], PADDED_FAMILY.wavenumber[1]);
  return {{sqrtf(float(k)), sqrtf(float(fmin(amplitude, get_amplitude_limit(PADDED_FAMILY, k))))},
          fmin(t, PADDED_FAMILY.t_end)};
}

// The output of one of the model's tables. Linear theory needs none of them.
template <class Table> INLINE double interpolate_output(const Table &table, const Point &point) {
  return point.branch[1] == 0 && table.axes.gate_scale > 0 ? 0 : evaluate_table(table, point);
}

// Without `needs_energy`, only the rate is valid.
INLINE Decay compute_decay(const Tables &tables, const Plasma &plasma, double amplitude, double t,
                           bool needs_energy = true) {
  const Point point = prepare_lookup_inputs(plasma.k, amplitude, t);
  const ValueAndSlope shift = point.branch[1] == 0 && tables.log_energy.derivative.axes.gate_scale > 0
                                  ? ValueAndSlope{0, 0}
                                  : evaluate_table(tables.log_energy, point, needs_energy || t > PADDED_FAMILY.t_end);
  const double rate = plasma.damping_rate;
  const double weight = fmin(rate * (1 / EDGE_DAMPING_RATE), 1.0);
  const Decay shifts = {weight * shift.value, weight * -0.5 * shift.slope, 0};
  if (t > PADDED_FAMILY.t_end)
    return compute_old_wave_decay(tables, rate, amplitude, t, shifts);
  return {shifts.log_energy - 2 * rate * t, shifts.rate + rate, 0};
}

INLINE double compute_shifted_frequency(const Tables &tables, const Plasma &plasma, const Point &point) {
  const double ratio = fmin(plasma.k * (1 / PADDED_FAMILY.wavenumber[0]), 1.0);
  return plasma.frequency + ratio * ratio * interpolate_output(tables.frequency, point);
}
