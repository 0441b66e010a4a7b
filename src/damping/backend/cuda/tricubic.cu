// Table look-ups: the twins of axis.rs, stencil.rs, bicubic.rs, tricubic.rs and integral.rs in network/table.

// A point in a table's own coordinates.
struct Point {
  float branch[2];
  double t;
};

// The CPU's Estrin scheme. The same rounding gives a stencil the same integer weights.
template <class Real> INLINE Real evaluate_terms(const Real (&terms)[8], Real x) {
  const Real square = x * x;
  const Real low = fma(fma(terms[3], x, terms[2]), square, fma(terms[1], x, terms[0]));
  const Real high = fma(fma(terms[7], x, terms[6]), square, fma(terms[5], x, terms[4]));
  return fma(high, square * square, low);
}

// The first of the four B-splines along one axis that are not 0, and their values.
struct Stencil {
  int first;
  Float4 weights;
};

INLINE Stencil locate_stencil(const AxisMap &axis, float coordinate) {
  const float x = fmaf(coordinate, axis.scale, axis.offset);
  const float position = fminf(fmaxf(evaluate_terms(axis.terms, x), 0.0f), axis.max_position);
  const float interval = floorf(position);
  return {int(interval), compute_weights(position - interval)};
}

INLINE Interval locate_time(const TricubicTable &table, double t) {
  const double position = evaluate_terms(table.t_terms, fma(t, table.t_scale, table.t_offset));
  const double interval = floor(clamp(position, 0, table.t_interval_count - 1));
  return {int(interval), float(position - interval)};
}

INLINE float compute_gate_factor(const BranchAxes &axes, const Point &point) {
  const float x = point.branch[1] * point.branch[1];
  return axes.gate_scale > 0 ? x * x / fmaf(x, x, axes.gate_scale * axes.gate_scale) : 1;
}

// The bicubic spline whose row-major coefficients start at `plane`.
INLINE float sum_plane(const BranchAxes &axes, const float *plane, const Stencil &k, const Stencil &a) {
  const float *first = plane + k.first * axes.coefficient_counts[1] + a.first;
  Float4 sums = {};
#pragma unroll
  for (int term = 0; term < 16; ++term) {
    const float coefficient = first[term / 4 * axes.coefficient_counts[1] + term % 4];
    sums.values[term % 4] = fmaf(coefficient, k.weights.values[term / 4], sums.values[term % 4]);
  }
  return dot(a.weights, sums);
}

// The 16-bit coefficients at two times, four along A for each.
struct alignas(16) PackedCoefficients {
  int words[4];
};

// The four coefficients in time around a point. Its 64 coefficients are 128 contiguous bytes.
INLINE Float4 sum_branch_axes(const TricubicTable &table, const Stencil &k, const Stencil &a, int t_interval) {
  const auto round_weight = [&](int term) { return int(rintf(a.weights.values[term] * WEIGHT_SUM)); };
  int weights[4] = {round_weight(0), round_weight(1), 0, round_weight(3)};
  weights[2] = int(WEIGHT_SUM) - weights[0] - weights[1] - weights[3];
  const int tile = (a.first * table.t_interval_count + t_interval) * table.axes.coefficient_counts[0] + k.first;
  const auto *halves = reinterpret_cast<const PackedCoefficients *>(table.tiles + tile);
  Float4 sums = {};
#pragma unroll
  for (int plane = 0; plane < 4; ++plane) {
    const float weight = k.weights.values[plane] * table.scales[k.first + plane];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const PackedCoefficients packed = halves[2 * plane + half];
#pragma unroll
      for (int time = 0; time < 2; ++time) {
        const int low = packed.words[2 * time];
        const int high = packed.words[2 * time + 1];
        const int sum =
            short(low) * weights[0] + (low >> 16) * weights[1] + short(high) * weights[2] + (high >> 16) * weights[3];
        sums.values[2 * half + time] = fmaf(float(sum), weight, sums.values[2 * half + time]);
      }
    }
  }
  return sums;
}

INLINE Float4 compute_weight_integrals(float u) {
  const float square = u * u;
  const float cube = square * u;
  const float last = square * square * (1.0f / 24.0f);
  return {{fmaf(square, fmaf(u, 1.0f / 6.0f, -0.25f), fmaf(u, 1.0f / 6.0f, -last)),
           fmaf(cube, fmaf(u, 0.125f, -1.0f / 3.0f), u * (2.0f / 3.0f)),
           fmaf(cube, fmaf(u, -0.125f, 1.0f / 6.0f), u * fmaf(u, 0.25f, 1.0f / 6.0f)), last}};
}

INLINE float evaluate_table(const BicubicTable &table, const Point &point) {
  const Stencil k = locate_stencil(table.axes.maps[0], point.branch[0]);
  const Stencil a = locate_stencil(table.axes.maps[1], point.branch[1]);
  return compute_gate_factor(table.axes, point) * sum_plane(table.axes, table.coefficients, k, a);
}

INLINE float evaluate_table(const TricubicTable &table, const Point &point) {
  const Stencil k = locate_stencil(table.axes.maps[0], point.branch[0]);
  const Stencil a = locate_stencil(table.axes.maps[1], point.branch[1]);
  const Interval t = locate_time(table, point.t);
  return compute_gate_factor(table.axes, point) *
         dot(compute_weights(t.fraction), sum_branch_axes(table, k, a, t.first));
}

// The output and its derivative in t. Without `needs_value`, the output is 0.
INLINE ValueAndSlope evaluate_table(const IntegralTable &table, const Point &point, bool needs_value) {
  const BranchAxes &axes = table.derivative.axes;
  const Stencil k = locate_stencil(axes.maps[0], point.branch[0]);
  const Stencil a = locate_stencil(axes.maps[1], point.branch[1]);
  const Interval t = locate_time(table.derivative, point.t);
  const Float4 sums = sum_branch_axes(table.derivative, k, a, t.first);
  const float gate_factor = compute_gate_factor(axes, point);
  const AxisMap &density = table.t_density;
  const float slope = gate_factor * dot(compute_weights(t.fraction), sums) *
                      evaluate_terms(density.terms, fmaf(float(point.t), density.scale, density.offset));
  if (!needs_value)
    return {0, slope};
  Float4 weights = compute_weight_integrals(t.fraction);
#pragma unroll
  for (int term = 0; term < 4; ++term)
    weights.values[term] -= t.first % 2 == 1 ? INTERVAL_WEIGHTS[term] : 0.0f;
  const float *plane = table.node_values + (t.first + 1) / 2 * axes.coefficient_counts[0] * axes.coefficient_counts[1];
  return {gate_factor * (sum_plane(axes, plane, k, a) + dot(weights, sums)), slope};
}
