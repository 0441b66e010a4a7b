// A block shifts the lines in x of a few neighbouring velocities, and sums df over those velocities.
KERNEL(drift, Stage stage) {
  const Axis &axis = stage.x;
  const int run_index = blockIdx.x / axis.tile_count, pair_count = get_row_length(stage) / 2;
  const int first_pair = (blockIdx.x % axis.tile_count) << axis.log_lines;
  const int line_count = min(pair_count - first_pair, 1 << axis.log_lines);
  const Run &run = stage.runs[run_index];
  const Worker worker = assign_across_lines(axis, line_count);
  const int pair = first_pair + worker.line_index, v = stage.first_velocity + 2 * pair;
  Complex *column = reinterpret_cast<Complex *>(get_row(stage, run_index, 0)) + pair;
  Complex *line = worker.get_line(axis);

  const double duration = stage.fraction * run.time_step, rate = -run.fundamental * duration;
  const Shift<false> shift(axis, worker, {rate * get_velocity(run, v), rate * get_velocity(run, v + 1)},
                           run.filter_rate_x * duration, nullptr);
  const auto load = [&](int x, bool) { return column[x * pair_count]; };
  const auto store = [&](int x, bool, Complex z) {
    column[x * pair_count] = z;
    line[x].re = z.re + z.im;
  };
  apply_in_fourier_space(axis, worker, worker, load, shift, store);

  __syncthreads();
  const Complex *tile = reinterpret_cast<const Complex *>(shared_memory);
  for (int x = threadIdx.x; x < axis.points; x += THREADS) {
    Real sum = 0;
#pragma unroll 8
    for (int index = 0; index < line_count; ++index)
      sum += tile[index * axis.pitch + x].re;
    stage.density_sums[(long long)blockIdx.x * axis.points + x] = sum;
  }
}
