// The linear wave: the twin of damping/linear_wave.rs and plasma/root_table.rs.

struct alignas(16) Double2 {
  double first, second;
};

// One half of the root table's row: 0 for omega and ln gamma, and 1 for the residue.
INLINE Double2 interpolate_row(const Tables &tables, double k, int half) {
  const auto bits = [](double x) { return static_cast<unsigned long long>(__double_as_longlong(x)); };
  const unsigned long long clamped = bits(clamp(k, ROOT_RANGE[0], ROOT_RANGE[1]));
  const auto *piece = tables.roots[(clamped >> PIECE_SHIFT) - (bits(ROOT_RANGE[0]) >> PIECE_SHIFT)];
  const double u = __longlong_as_double((clamped << (64 - PIECE_SHIFT) >> 12) | bits(1)) - 1.5;
  Double2 sum = {0, 0};
#pragma unroll
  for (int power = ROOT_TERMS - 1; power >= 0; --power) {
    const Double2 term = reinterpret_cast<const Double2 *>(piece[power])[half];
    sum = {fma(sum.first, u, term.first), fma(sum.second, u, term.second)};
  }
  return sum;
}

// omega and ln gamma beyond the table, from zeta^2 = ln zeta + ln(2 sqrt(pi)/k^2) - i pi/2.
__device__ __noinline__ Double2 compute_free_streaming_root(double k) {
  double re = 1;
  double im = -1;
#pragma unroll 1
  for (int iteration = 0; iteration < 12; ++iteration) {
    const double x = 0.5 * log(4 * PI * (re * re + im * im)) - 2 * log(k);
    const double y = atan2(im, re) - 0.5 * PI;
    im = -sqrt(0.5 * (sqrt(x * x + y * y) - x));
    re = y / (2 * im);
  }
  return {sqrt(2.0) * k * re, log(-sqrt(2.0) * k * im)};
}

INLINE double compute_long_wave_factor(double k) { return square(fmin(k * (1 / ROOT_RANGE[0]), 1.0)); }

// The host's plasma, and the wave's linear properties in Debye units.
struct Plasma {
  double density, wavenumber, plasma_frequency, thermal_velocity, k, frequency, damping_rate;
};

INLINE bool is_valid(double density, double temperature, double wavenumber) {
  return is_inside(density, DENSITIES) && is_inside(temperature, TEMPERATURES) &&
         is_inside(fabs(wavenumber), WAVENUMBERS);
}

INLINE Plasma read_plasma(const Tables &tables, double density, double temperature, double wavenumber) {
  const double plasma_frequency = sqrt(density) * UNIT_PLASMA_FREQUENCY;
  const double thermal_speed = sqrt(temperature) * UNIT_THERMAL_SPEED;
  const double k = fabs(wavenumber) * thermal_speed / plasma_frequency;
  const Double2 row = k > ROOT_RANGE[1] ? compute_free_streaming_root(k) : interpolate_row(tables, k, 0);
  const double damping_rate = clamped_exp(row.second);
  const double frequency = fma(row.first - 1, compute_long_wave_factor(k), 1.0);
  return {density, fabs(wavenumber), plasma_frequency, copysign(thermal_speed, wavenumber), k, frequency, damping_rate};
}

INLINE double compute_group_velocity(double k, double frequency, double damping_rate) {
  if (k < GROUP_VELOCITY_SERIES_LIMIT)
    return k * evaluate_polynomial(k * k, GROUP_VELOCITY_SERIES);
  const double inverse_k = 1 / k;
  const double z_re = frequency * inverse_k;
  const double z_im = -damping_rate * inverse_k;
  const double denominator_re = z_re * z_re - z_im * z_im - 1 - inverse_k * inverse_k;
  const double denominator_im = 2 * z_re * z_im;
  return z_re - 2 * (z_re * denominator_re + z_im * denominator_im) / (square(denominator_re) + square(denominator_im));
}
