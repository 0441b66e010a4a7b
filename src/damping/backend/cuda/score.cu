// The kinetic score: the twin of damping/score.rs.

INLINE double estimate_early_error(const Tables &tables, double k, const Point &point) {
  return fmax(interpolate_output(tables.linear_error, point), 0.0) *
         smoothstep(k * (2 / PADDED_FAMILY.wavenumber[0]) - 1);
}

INLINE double estimate_late_error(double damping_rate, double t, double log_energy) {
  if (t <= PADDED_FAMILY.t_end)
    return 0;
  const double difference = clamped_exp(fmin(log_energy, 0.0)) - clamped_exp(-2 * damping_rate * t);
  const double exponent = clamp(2 * damping_rate * t, 1e-2, 1e30);
  const double linear = clamped_exp(-exponent);
  const double mean = (1 - linear) / exponent;
  const double mean_square = 0.5 * mean * (1 + linear);
  const double plateau = difference / (1 - linear);
  const double squared_error = plateau * plateau * (1 - 2 * mean + mean_square);
  const double squared_norm = mean_square + 2 * plateau * (mean - mean_square) + squared_error;
  return smoothstep((t - PADDED_FAMILY.t_end) * (1 / BLEND_DURATION)) * sqrt(squared_error / squared_norm);
}

INLINE double convert_to_score(double error) { return error / sqrt(fma(error, error, 1.0)); }
