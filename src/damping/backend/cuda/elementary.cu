// Elementary functions: the twin of numerics/elementary.rs, and helpers that the other files share.

constexpr double PI = 3.14159265358979323846;

INLINE double square(double x) { return x * x; }
INLINE double clamped_exp(double x) { return x > -700 ? exp(fmin(x, 700.0)) : 0; }
INLINE bool is_inside(double x, const double (&domain)[2]) { return x >= domain[0] && x <= domain[1]; }

template <int N> INLINE double evaluate_polynomial(double x, const double (&coefficients)[N]) {
  double sum = 0;
#pragma unroll
  for (int power = N - 1; power >= 0; --power)
    sum = fma(sum, x, coefficients[power]);
  return sum;
}

INLINE double smoothstep(double x) {
  x = clamp(x, 0, 1);
  return x * x * (3 - 2 * x);
}

INLINE double smoothstep_between(double x, double min_value, double max_value) {
  return smoothstep((x - min_value) * (1 / (max_value - min_value)));
}

// A function and its derivative.
struct ValueAndSlope {
  double value, slope;
};
