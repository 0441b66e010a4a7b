// A block shifts the lines in v of a few neighbouring positions.
KERNEL(kick, Stage stage) {
  const Axis &axis = stage.v;
  const int run_index = blockIdx.x / axis.tile_count;
  const int first_pair = (blockIdx.x % axis.tile_count) << axis.log_lines;
  const int line_count = stage.kicked_count / 2 - first_pair;
  const Run &run = stage.runs[run_index];
  // Global memory is contiguous along v, and shared memory has no conflict across lines.
  const Worker outer = assign_along_line(axis, line_count), inner = assign_across_lines(axis, line_count);
  const auto get_position = [&](Worker worker) { return 2 * (first_pair + min(worker.line_index, line_count - 1)); };

  const Real *field = stage.field + (long long)run_index * stage.x.points + get_position(inner);
  const double duration = stage.fraction * run.time_step, rate = run.eta_step * duration;
  const Real *weight_pair = stage.equilibrium_weights + (field - stage.field);
  const Real weights[2] = {weight_pair[0], weight_pair[1]};
  const Shift<true> shift(axis, inner, {rate * field[0], rate * field[1]}, run.filter_rate_v * duration,
                          reinterpret_cast<const Complex *>(stage.background) + (long long)run_index * (axis.points / 2),
                          weights);
  const VelocityLine even(stage, run_index, get_position(outer)), odd(stage, run_index, get_position(outer) + 1);
  const auto load = [&](int v, bool is_upper) { return Complex{even(v, is_upper), odd(v, is_upper)}; };
  const auto store = [&](int v, bool is_upper, Complex z) {
    even(v, is_upper) = z.re;
    odd(v, is_upper) = z.im;
  };
  apply_in_fourier_space(axis, outer, inner, load, shift, store);
}
