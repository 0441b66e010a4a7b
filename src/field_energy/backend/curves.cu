// W(t) of a model over T: the twin of table.rs.
//
// A block runs the branch for one temperature, and then fills a part of that curve. The product
// with the trunk's table is the last layer, so it gives the curve's spline coefficients.

INLINE float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

INLINE float activate(int activation, float x) {
  return activation == TANH   ? fmaf(sigmoid(2.0f * x), 2.0f, -1.0f)
         : activation == SILU ? x * sigmoid(x)
         : activation == SIN  ? float(sinpi(x * 0.31830988618379067154))
                              : x;
}

KERNEL(predict_curves, CurveCall call) {
  const long long curve = blockIdx.x / call.blocks_per_curve;
  const double temperature = call.temperatures[curve];
  const bool is_in_range = temperature >= TEMPERATURES[0] && temperature <= TEMPERATURES[1];
  float *values = reinterpret_cast<float *>(shared_memory), *next = values + MAX_WIDTH;
  if (threadIdx.x == 0) {
    const float input = float(is_in_range ? temperature : TEMPERATURES[0]);
    values[0] = WARP_IS_SQRT ? sqrtf(input) : WARP_IS_LOG ? logf(input) : input;
  }
  __syncthreads();

  for (int index = 0; index < LAYER_COUNT; ++index) {
    const DeviceLayer layer = call.layers[index];
    for (int unit = threadIdx.x; unit < layer.output_count; unit += THREADS) {
      const float *column = layer.weights + unit;
      float sum = 0;
#pragma unroll 8
      for (int input = 0; input < layer.input_count; ++input)
        sum = fmaf(values[input], column[input * layer.output_count], sum);
      next[unit] = activate(layer.activation, sum + column[layer.input_count * layer.output_count]);
    }
    __syncthreads();
    float *previous = values;
    values = next, next = previous;
  }

  double *out = call.field_energy + curve * call.time_count;
  const long long step = call.blocks_per_curve * THREADS;
#pragma unroll 4
  for (long long j = blockIdx.x % call.blocks_per_curve * THREADS + threadIdx.x; j < call.time_count; j += step) {
    const double t = call.times[j];
    const Interval interval = locate_interval(TIME_NODES, t);
    const float *c = values + interval.first;
    const float energy = fmaxf(dot(compute_weights(interval.fraction), {{c[0], c[1], c[2], c[3]}}), 0.0f);
    out[j] = is_in_range && t >= 0 && t <= MAX_TIME ? energy : __longlong_as_double(0x7ff8000000000000);
  }
}
