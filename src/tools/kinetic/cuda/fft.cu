// Fourier transforms of a tile of lines in shared memory, of length 2^n or 3 x 2^n.
//
// A transform is a few passes, each of which holds up to 16 points of a line in registers. As on the
// CPU, the spectrum stays in digit-reversed order. The pitch of the lines is odd, so threads that work
// on neighbouring lines have no bank conflict.

struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
INLINE Complex operator*(Complex a, Real factor) { return {a.re * factor, a.im * factor}; }
INLINE Complex multiply_by_i(Complex a) { return {-a.im, a.re}; }

// a b + c, in four fused operations.
INLINE Complex multiply_add(Complex a, Complex b, Complex c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

// The unnormalised inverse transform is the forward one with `re` and `im` exchanged before and after.
template <bool IS_INVERSE> INLINE Complex exchange_if(Complex z) { return IS_INVERSE ? Complex{z.im, z.re} : z; }

INLINE void compute_dft(Complex (&z)[2]) {
  const Complex first = z[0];
  z[0] = first + z[1];
  z[1] = first - z[1];
}

INLINE void compute_dft(Complex (&z)[3]) {
  const Complex sum = z[1] + z[2];
  const Complex middle = z[0] - sum * Real(0.5);
  const Complex rotated = multiply_by_i(z[1] - z[2]) * Real(0.86602540378443864676);
  z[0] = z[0] + sum;
  z[1] = middle - rotated;
  z[2] = middle + rotated;
}

INLINE void compute_dft(Complex (&z)[4]) {
  const Complex even_sum = z[0] + z[2], even_difference = z[0] - z[2];
  const Complex odd_sum = z[1] + z[3], odd_difference = multiply_by_i(z[1] - z[3]);
  z[0] = even_sum + odd_sum;
  z[1] = even_difference - odd_difference;
  z[2] = even_sum - odd_sum;
  z[3] = even_difference + odd_difference;
}

// 8, 12 or 16 points, as one Cooley-Tukey step of radix 4. Unrolling makes every root a literal.
template <int RADIX> INLINE void compute_dft(Complex (&z)[RADIX]) {
  constexpr int COLUMN_COUNT = RADIX / 4;
  Complex rows[4][COLUMN_COUNT];
#pragma unroll
  for (int j = 0; j < COLUMN_COUNT; ++j) {
    Complex column[4] = {z[j], z[j + COLUMN_COUNT], z[j + 2 * COLUMN_COUNT], z[j + 3 * COLUMN_COUNT]};
    compute_dft(column);
#pragma unroll
    for (int q = 0; q < 4; ++q) {
      const int root = j * q * (ROOT_COUNT / RADIX);
      rows[q][j] = root == 0                ? column[q]
                   : root == ROOT_COUNT / 4 ? Complex{column[q].im, -column[q].re}
                   : root == ROOT_COUNT / 2 ? Complex{-column[q].re, -column[q].im}
                                            : column[q] * Complex{ROOTS[root][0], ROOTS[root][1]};
    }
  }
#pragma unroll
  for (int q = 0; q < 4; ++q) {
    compute_dft(rows[q]);
#pragma unroll
    for (int j = 0; j < COLUMN_COUNT; ++j)
      z[q + 4 * j] = rows[q][j];
  }
}

// One thread's part of a tile: it is worker `index` of `count` on line `line_index`.
struct Worker {
  int line_index, index, count;

  INLINE Complex *get_line(const Axis &axis) const {
    return reinterpret_cast<Complex *>(shared_memory) + line_index * axis.pitch;
  }
};

// A worker on a line at or beyond `line_count` gets an index that ends each of its loops at once.
INLINE Worker create_worker(const Axis &axis, int line_index, int index, int line_count) {
  return {line_index, line_index < line_count ? index : axis.points, THREADS >> axis.log_lines};
}

// Neighbouring threads work on neighbouring lines.
INLINE Worker assign_across_lines(const Axis &axis, int line_count) {
  return create_worker(axis, threadIdx.x & ((1 << axis.log_lines) - 1), threadIdx.x >> axis.log_lines, line_count);
}

// Neighbouring threads work on neighbouring points of a line.
INLINE Worker assign_along_line(const Axis &axis, int line_count) {
  const int log_workers = LOG_THREADS - axis.log_lines;
  return create_worker(axis, threadIdx.x >> log_workers, threadIdx.x & ((1 << log_workers) - 1), line_count);
}

// One decimation-in-frequency pass, or its inverse. `load` and `store` take the index of a point, and
// whether the point is in the upper half of its butterfly.
template <int RADIX, bool IS_INVERSE, class Load, class Store>
INLINE void run_pass(Worker worker, const Axis &axis, const Pass &pass, Load load, Store store) {
  const int span = pass.span;
#pragma unroll 1
  for (int butterfly = worker.index; butterfly * RADIX < axis.points; butterfly += worker.count) {
    const int j = butterfly & (span - 1);
    const int first = (butterfly - j) * RADIX + j;
    const Complex *twiddles = reinterpret_cast<const Complex *>(axis.twiddles) + pass.twiddle_offset + j;
    Complex z[RADIX];
#pragma unroll
    for (int q = 0; q < RADIX; ++q)
      z[q] = exchange_if<IS_INVERSE>(load(first + q * span, 2 * q >= RADIX));
    if (!IS_INVERSE)
      compute_dft(z);
    if (span > 1) {
#pragma unroll
      for (int q = 1; q < RADIX; ++q)
        z[q] = z[q] * twiddles[(q - 1) * span];
    }
    if (IS_INVERSE)
      compute_dft(z);
#pragma unroll
    for (int q = 0; q < RADIX; ++q)
      store(first + q * span, 2 * q >= RADIX, exchange_if<IS_INVERSE>(z[q]));
  }
}

// The first pass of a forward transform, or the last of an inverse one, which may use global memory.
template <bool IS_INVERSE, class Load, class Store>
INLINE void run_outer_pass(Worker worker, const Axis &axis, Load load, Store store) {
  const Pass &pass = axis.passes[0];
  if (pass.radix == 16)
    run_pass<16, IS_INVERSE>(worker, axis, pass, load, store);
  else if (pass.radix == 12)
    run_pass<12, IS_INVERSE>(worker, axis, pass, load, store);
  else
    run_pass<8, IS_INVERSE>(worker, axis, pass, load, store);
}

// Every other pass, in shared memory, with a barrier before and after each.
template <bool IS_INVERSE, class Load, class Store>
INLINE void run_inner_passes(Worker worker, const Axis &axis, Load load, Store store) {
  __syncthreads();
#pragma unroll 1
  for (int index = 1; index < axis.pass_count; ++index) {
    const Pass &pass = axis.passes[IS_INVERSE ? axis.pass_count - index : index];
    if (pass.radix == 16)
      run_pass<16, IS_INVERSE>(worker, axis, pass, load, store);
    else if (pass.radix == 8)
      run_pass<8, IS_INVERSE>(worker, axis, pass, load, store);
    else if (pass.radix == 4)
      run_pass<4, IS_INVERSE>(worker, axis, pass, load, store);
    else
      run_pass<2, IS_INVERSE>(worker, axis, pass, load, store);
    __syncthreads();
  }
}

// Reads and writes a line in shared memory, as the `load` and `store` of a pass.
struct LineAccessor {
  Complex *line;

  INLINE Complex operator()(int index, bool) const { return line[index]; }
  INLINE void operator()(int index, bool, Complex z) const { line[index] = z; }
};

// Where a forward transform leaves harmonics m and -m.
struct alignas(8) HarmonicIndices {
  int positive, negative;
};

// Transforms each line, lets `update` change its spectrum in place, and transforms it back, with a
// factor of the length. The Nyquist harmonic is cleared. `outer` reads and writes the lines through
// `load` and `store`; `inner` does the rest.
template <class Load, class Update, class Store>
INLINE void apply_in_fourier_space(const Axis &axis, Worker outer, Worker inner, Load load, Update update, Store store) {
  const LineAccessor outer_line{outer.get_line(axis)}, inner_line{inner.get_line(axis)};
  run_outer_pass<false>(outer, axis, load, outer_line);
  run_inner_passes<false>(inner, axis, inner_line, inner_line);
  if (inner.index == 0)
    inner_line.line[axis.nyquist_index] = {0, 0};
#pragma unroll 2
  for (int m = inner.index; m < axis.points / 2; m += inner.count) {
    const HarmonicIndices indices = reinterpret_cast<const HarmonicIndices *>(axis.harmonic_indices)[m];
    Complex positive = inner_line.line[indices.positive], negative = inner_line.line[indices.negative];
    update(m, positive, negative);
    inner_line.line[indices.positive] = positive;
    inner_line.line[indices.negative] = negative;
  }
  run_inner_passes<true>(inner, axis, inner_line, inner_line);
  run_outer_pass<true>(outer, axis, outer_line, store);
}
