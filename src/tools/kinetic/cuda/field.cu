// The net field of a kick. field.rs and forcing.rs have the equations.
//
// A block takes one run. Outside the transforms, a thread handles the same positions throughout.

// Replaces each thread's two values by their maxima over the block. Threads beyond the line's end do not count.
INLINE void reduce_maxima(const Axis &axis, Real &first, Real &second) {
  Complex *values = reinterpret_cast<Complex *>(shared_memory) + axis.pitch;
  values[threadIdx.x] = {first, second};
  __syncthreads();
  for (int index = 0; index < min(axis.points, THREADS); ++index) {
    first = fmax(first, values[index].re);
    second = fmax(second, values[index].im);
  }
  __syncthreads();
}

// The operators of `multiply_spectrum`, with their gains for harmonic m.
enum class Operator {
  INTEGRAL,         // i scale / m
  DERIVATIVE,       // i scale m
  SCREENED_INVERSE, // 1 / (scale m^2 + offset)
};

// Applies an operator to the block's line, with a factor of its length. Each inlined copy of the transforms
// would add about a third to the solver's compile time.
__device__ __noinline__ void multiply_spectrum(const Axis &axis, Operator kind, Real scale, Real offset) {
  const Worker worker{0, int(threadIdx.x), THREADS};
  const LineAccessor line{worker.get_line(axis)};
  const auto multiply = [&](int m, Complex &positive, Complex &negative) {
    const Complex gain = kind == Operator::SCREENED_INVERSE ? Complex{1 / (scale * m * m + offset), 0}
                         : kind == Operator::DERIVATIVE     ? Complex{0, scale * m}
                                                            : Complex{0, m == 0 ? 0 : scale / m};
    positive = positive * gain;
    negative = negative * Complex{gain.re, -gain.im};
  };
  __syncthreads();
  apply_in_fourier_space(axis, worker, worker, line, multiply, line);
  __syncthreads();
}

// Iterates for the Boltzmann electrons' potential, from the ions' density perturbation. It leaves the potential in
// `cells` and in `line`.
INLINE void solve_potential(const Axis &axis, const Run &run, Worker worker, const Real *density, Cell *cells) {
  const LineAccessor line{worker.get_line(axis)};
  for (int iteration = 0; iteration < MAX_ITERATIONS; ++iteration) {
    Real max_density = 0, negated_min_density = Real(-1e30);
    for (int x = threadIdx.x; x < axis.points; x += THREADS) {
      const Real response = cells[x].background_density * expm1(cells[x].potential);
      line(x, false, {density[x] - response, 0});
      max_density = fmax(max_density, cells[x].background_density + response);
      negated_min_density = fmax(negated_min_density, -(cells[x].background_density + response));
    }
    reduce_maxima(axis, max_density, negated_min_density);
    const Real shift = (max_density - negated_min_density) / 2;
    Real max_value = 0, max_change = 0;
    for (int x = threadIdx.x; x < axis.points; x += THREADS) {
      line.line[x].re += shift * cells[x].potential;
      max_value = fmax(max_value, fabs(line.line[x].re));
    }
    multiply_spectrum(axis, Operator::SCREENED_INVERSE,
                      Real(axis.points * run.temperature_ratio * run.fundamental * run.fundamental),
                      axis.points * shift);

    for (int x = threadIdx.x; x < axis.points; x += THREADS) {
      max_change = fmax(max_change, fabs(line.line[x].re - cells[x].potential));
      cells[x].potential = line.line[x].re;
      line.line[x].im = 0;
    }
    reduce_maxima(axis, max_value, max_change);
    // A NaN ends the iteration too.
    if (!(shift * max_change > Real(CONVERGENCE_TOLERANCE) * max_value))
      break;
  }
}

// The sum of a run's drives at the centre of cell x.
INLINE double compute_drive(const Run &run, double time, int x, int cell_count) {
  double sum = 0;
  for (int index = 0; index < run.drive_count; ++index) {
    const DriveTerm &drive = run.drives[index];
    const double progress = time * drive.inverse_duration;
    if (progress >= 1)
      continue;
    const double root_envelope = drive.inverse_duration == 0 ? 1 : sinpi(progress);
    const double half_turns = drive.harmonic * (2 * x + 1) / cell_count +
                              (drive.phase - drive.frequency * time) * 0.31830988618379067154;
    sum += drive.amplitude * root_envelope * root_envelope * sinpi(half_turns + 0.5);
  }
  return sum;
}

// Solves Gauss's law from the sums that the last drift left, and adds the forcing.
KERNEL(solve_field, Stage stage) {
  const Axis &axis = stage.x;
  const Run &run = stage.runs[blockIdx.x];
  const long long offset = (long long)blockIdx.x * axis.points;
  const Real *sums = stage.density_sums + offset * axis.tile_count;
  Real *field = stage.field + offset;
  Cell *cells = stage.cells + offset;
  const bool is_ion = run.temperature_ratio > 0;
  const Worker worker{0, int(threadIdx.x), THREADS};
  const LineAccessor line{worker.get_line(axis)};
  for (int x = threadIdx.x; x < axis.points; x += THREADS) {
    Real sum = 0;
#pragma unroll 4
    for (int tile = 0; tile < axis.tile_count; ++tile) {
      const Real *row = sums + tile * axis.points;
      sum += row[x] + (stage.first_velocity > 0 ? row[axis.points - 1 - x] : 0);
    }
    line(x, false, {sum, 0});
    // The field's array holds the density during the iteration.
    if (is_ion)
      field[x] = sum * Real(run.dv);
  }
  if (is_ion)
    solve_potential(axis, run, worker, field, cells);

  // The field is the integral of the electrons' density, or the derivative of the potential.
  const Real scale = Real(is_ion ? run.temperature_ratio * run.fundamental / axis.points
                                 : run.dv / (run.fundamental * axis.points));
  multiply_spectrum(axis, is_ion ? Operator::DERIVATIVE : Operator::INTEGRAL, scale, 0);

  // A run that has finished before the others takes its closing kick at its own end time.
  const double time = fmin(stage.time, double(run.step_count)) * run.time_step;
  for (int x = threadIdx.x; x < axis.points; x += THREADS) {
    Real net_field = line.line[x].re, weight = cells[x].background_density;
    if (run.drive_count > 0)
      net_field += Real(compute_drive(run, time, x, axis.points));
    if (cells[x].static_field != 0) {
      const Real perturbed_field = net_field, min_net_field = Real(MIN_NET_FIELD) * fabs(perturbed_field);
      net_field += cells[x].static_field;
      net_field = fabs(net_field) < min_net_field ? min_net_field : net_field;
      weight *= perturbed_field / net_field;
    }
    field[x] = net_field;
    stage.equilibrium_weights[offset + x] = weight;
  }
}
