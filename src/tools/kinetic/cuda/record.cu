// A block appends the integrals of v^p df dv at a few positions to the run's record.
KERNEL(record, Stage stage) {
  constexpr int LANES = THREADS / MOMENT_ROWS;
  const int run_index = blockIdx.x / stage.moment_tile_count, lane = threadIdx.x % LANES;
  const int x = blockIdx.x % stage.moment_tile_count * MOMENT_ROWS + threadIdx.x / LANES;
  const Run &run = stage.runs[run_index];
  const int half = stage.v.points / 2;

  double moments[MAX_ORDERS] = {};
  if (x < stage.kicked_count) {
    const VelocityLine line(stage, run_index, x);
#pragma unroll 4
    for (int v = half + lane; v < stage.v.points; v += LANES) {
      const double speed = get_velocity(run, v);
      const double forward = line(v, true), backward = line(stage.v.points - 1 - v, false);
      double power = 1;
#pragma unroll
      for (int p = 0; p < MAX_ORDERS; ++p) {
        moments[p] += power * (p % 2 == 0 ? forward + backward : forward - backward);
        power *= speed;
      }
    }
  }
  double *sums = reinterpret_cast<double *>(shared_memory) + threadIdx.x - lane;
#pragma unroll
  for (int p = 0; p < MAX_ORDERS; ++p)
    sums[p * THREADS + lane] = moments[p];
  __syncthreads();
  if (const int p = lane; p < stage.order_count && x < stage.kicked_count) {
    double sum = 0;
    for (int other = 0; other < LANES; ++other)
      sum += sums[p * THREADS + other];
    run.records[((long long)stage.record_count * stage.order_count + p) * stage.kicked_count + x] = Real(sum * run.dv);
  }
}
