// What the solver's kernels share. Each works on a batch of runs on grids of one shape.
//
// df is stored by run, x and v. A symmetric run stores only v > 0 and kicks only the first half of
// the box. Two real lines are transformed as one complex line.

INLINE double get_velocity(const Run &run, int v) { return (v + 0.5) * run.dv - run.v_max; }

INLINE int get_row_length(const Stage &stage) { return stage.v.points - stage.first_velocity; }

// The row of a run's df that holds the stored velocities at position x.
INLINE Real *get_row(const Stage &stage, long long run_index, int x) {
  return stage.df + (run_index * stage.x.points + x) * get_row_length(stage);
}

// All velocities at one position. In a symmetric run the lower half is the mirrored position's row, reversed.
struct VelocityLine {
  Real *lower, *upper;
  int lower_direction;

  INLINE VelocityLine(const Stage &stage, int run_index, int x) {
    const bool is_symmetric = stage.first_velocity > 0;
    upper = get_row(stage, run_index, x) - stage.first_velocity;
    lower = is_symmetric ? get_row(stage, run_index, stage.x.points - 1 - x) + stage.first_velocity - 1 : upper;
    lower_direction = is_symmetric ? -1 : 1;
  }

  INLINE Real &operator()(int v, bool is_upper) const { return is_upper ? upper[v] : lower[v * lower_direction]; }
};

INLINE void compute_sin_cos_pi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
INLINE void compute_sin_cos_pi(double x, double *sine, double *cosine) { sincospi(x, sine, cosine); }

// exp(i angle) - 1. Without the 1, a small angle keeps its digits.
INLINE Complex compute_phase_increment(double angle) {
  const double turns = angle * 0.15915494309189533577;
  Real sine, cosine;
  compute_sin_cos_pi(Real(turns - rint(turns)), &sine, &cosine);
  return {-2 * sine * sine, 2 * sine * cosine};
}

// Multiplies harmonic m of two real lines by exp(i m angle) and by the filter's gain. It must be called
// for the harmonics of its worker in order.
template <bool HAS_BACKGROUND> struct Shift {
  Complex increments[2], steps[2];
  Real log2_gain;
  const Axis &axis;
  // Twice the spectrum of a part that every line has and that is not stored.
  const Complex *background;
  // The multiple of the background in each of the two lines.
  const Real *weights;

  INLINE Shift(const Axis &axis, Worker worker, const double (&angles)[2], double filter_exponent,
               const Complex *background, const Real *weights = nullptr)
      : log2_gain(Real(-1.4426950408889634074 * fabs(filter_exponent))), axis(axis), background(background),
        weights(weights) {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      increments[part] = compute_phase_increment(worker.index * angles[part]);
      steps[part] = compute_phase_increment(worker.count * angles[part]);
    }
  }

  INLINE void operator()(int m, Complex &positive, Complex &negative) {
    const Real gain = axis.normalisation * exp2(log2_gain * axis.filter_profile[m]);
    // The spectra of the two real lines, doubled.
    Complex spectra[2] = {{positive.re + negative.re, positive.im - negative.im},
                          {positive.im + negative.im, negative.re - positive.re}};
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      const Complex total = HAS_BACKGROUND ? spectra[part] + background[m] * weights[part] : spectra[part];
      spectra[part] = multiply_add(increments[part], total, spectra[part]) * gain;
      increments[part] = multiply_add(increments[part], steps[part], increments[part] + steps[part]);
    }
    positive = spectra[0] + multiply_by_i(spectra[1]);
    negative = {spectra[0].re + spectra[1].im, spectra[1].re - spectra[0].im};
  }
};
