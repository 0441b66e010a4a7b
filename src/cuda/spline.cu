// Cubic B-splines: the twin of numerics/spline.rs.

INLINE double clamp(double x, double min_value, double max_value) { return fmin(fmax(x, min_value), max_value); }

// The first of the four coefficients that contribute at a point, and its fraction of that interval.
struct Interval {
  int first;
  float fraction;
};

template <class Real> INLINE Interval locate_interval(const Nodes &nodes, Real x) {
  const Real position = fmin(fmax((x - Real(nodes.first)) * Real(nodes.density), Real(0)), Real(nodes.count - 1));
  const Real interval = fmin(floor(position), Real(nodes.count - 2));
  return {int(interval), float(position - interval)};
}

struct alignas(16) Float4 {
  float values[4];
};

INLINE Float4 compute_weights(float u) {
  const auto inner = [](float x) { return fmaf(x * x, fmaf(x, 0.5f, -1.0f), 2.0f / 3.0f); };
  const float v = 1.0f - u;
  return {{v * v * v * (1.0f / 6.0f), inner(u), inner(v), u * u * u * (1.0f / 6.0f)}};
}

INLINE float dot(const Float4 &a, const Float4 &b) {
  return fmaf(a.values[0], b.values[0], a.values[1] * b.values[1]) +
         fmaf(a.values[2], b.values[2], a.values[3] * b.values[3]);
}
