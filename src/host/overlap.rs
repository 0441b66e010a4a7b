//! Decides exactly whether strided arrays have a byte in common, without allocating.

/// The offsets 0, `step`, … `max_index` × `step` of one dimension, in bytes. `step` is positive.
#[derive(Clone, Copy)]
pub struct Axis {
    pub step: usize,
    pub max_index: usize,
}

impl Axis {
    /// Returns `None` on overflow. `count` is positive, and `stride` is in elements of `size` bytes.
    #[inline(always)]
    pub fn new(stride: isize, count: usize, size: usize) -> Option<Self> {
        let step = stride.unsigned_abs().checked_mul(size)?;
        let span = step.checked_mul(count - 1)?;
        Some(if span == 0 { Self { step: size, max_index: 0 } } else { Self { step, max_index: count - 1 } })
    }

    #[inline(always)]
    pub fn get_span(self) -> usize {
        self.step * self.max_index
    }
}

/// The bytes of one array: elements of `size` bytes along `axes`, from `low` up to `high`.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: usize,
    pub high: usize,
    pub size: usize,
    /// The lines, then the cells.
    pub axes: [Axis; 2],
}

impl Extent {
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.low < other.high
            && other.low < self.high
            && !self.is_interleaved_with(other)
            && self.has_common_element(other)
    }

    /// Whether two different pairs of indices give the same element. Neither stride is 0.
    pub fn overlaps_itself(&self) -> bool {
        let [lines, cells] = self.axes;
        let divisor = compute_gcd(lines.step, cells.step);
        cells.step / divisor <= lines.max_index && lines.step / divisor <= cells.max_index
    }

    /// Whether the two are different members of a one-dimensional array of structures.
    #[inline(always)]
    fn is_interleaved_with(&self, other: &Self) -> bool {
        let gap = self.low.abs_diff(other.low);
        let size = self.size.max(other.size);
        let step = self.axes[1].step;
        let is_one_dimensional = self.axes[0].max_index | other.axes[0].max_index == 0;
        is_one_dimensional & (step == other.axes[1].step) & (size <= gap) & (gap + size <= step)
    }

    /// Counts this array's elements up from `low`, and the other's down from `high`. Two elements overlap
    /// if their offsets add up to just under the distance between those addresses.
    #[cold]
    fn has_common_element(&self, other: &Self) -> bool {
        let mut axes = [self.axes[0], self.axes[1], other.axes[0], other.axes[1]];
        axes.sort_unstable_by_key(|axis| std::cmp::Reverse(axis.step));
        // Merging equal steps leaves a few candidates for two sections of one array.
        for index in 1..axes.len() {
            if axes[index].step == axes[index - 1].step {
                axes[index].max_index += std::mem::take(&mut axes[index - 1].max_index);
            }
        }
        let distance = other.high - self.low;
        has_sum_in_range(&axes, (distance + 1).saturating_sub(self.size + other.size), distance - 1)
    }
}

fn compute_gcd(first: usize, second: usize) -> usize {
    if second == 0 { first } else { compute_gcd(second, first % second) }
}

/// Whether one offset from each of `axes` can add up to a value from `min` to `max`.
fn has_sum_in_range(axes: &[Axis], min: usize, max: usize) -> bool {
    let divisor = axes.iter().filter(|axis| axis.max_index > 0).map(|axis| axis.step).reduce(compute_gcd);
    let (Some(divisor), [axis, remaining @ ..]) = (divisor, axes) else { return min == 0 };
    let remaining_span: usize = remaining.iter().map(|axis| axis.get_span()).sum();
    let indices =
        min.saturating_sub(remaining_span).div_ceil(axis.step)..=axis.max_index.min(max / axis.step);
    max / divisor * divisor >= min
        && indices
            .map(|index| index * axis.step)
            .any(|offset| has_sum_in_range(remaining, min.saturating_sub(offset), max - offset))
}
