//! The weights of the line closure's network, packed and as matrices.

use ndarray::Array2;

use super::{ABSORBER_COUNT, FEATURE_COUNT, FIELD_COUNT, FIXED_COUNT, FREE_COUNT, RANK};

/// The weights. A row of a matrix holds only the columns of the one parity that it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct TailWeights<T> {
    /// The entries of A after the first.
    pub couplings: [T; FREE_COUNT],
    /// F.
    pub absorbers: [[T; FREE_COUNT / 2]; ABSORBER_COUNT],
    /// d, from h and the gated projections.
    pub kick: [[T; (FIELD_COUNT + RANK) / 2]; FREE_COUNT],
    /// The projections of h.
    pub projection: [[T; FIELD_COUNT / 2]; RANK],
    /// The factor on each field in each feature's norm.
    pub scales: [[T; FIELD_COUNT]; FEATURE_COUNT],
    /// The nonlinear part of E, from the features.
    pub limiter: [[T; FEATURE_COUNT]; FREE_COUNT],
    /// The projections' gates, from the features.
    pub mixing: [[T; FEATURE_COUNT]; RANK],
    /// The linear part of E.
    pub damping: [[T; FIELD_COUNT / 2]; FREE_COUNT],
    /// The factors on N + 2S, S and Q in |G|.
    pub gradient_norm: [T; 3],
}

/// The number of weights.
pub const WEIGHT_COUNT: usize = size_of::<TailWeights<u8>>();

impl<T: Copy> TailWeights<T> {
    /// The weights whose value at each index of [`Self::as_array`] is `get_value(index)`.
    pub fn from_fn(get_value: impl FnMut(usize) -> T) -> Self {
        let values: [T; WEIGHT_COUNT] = std::array::from_fn(get_value);
        // SAFETY: `Self` is `repr(C)` and holds only arrays of `T`, so it has the layout of `values`.
        unsafe { std::ptr::from_ref(&values).cast::<Self>().read() }
    }

    /// Every weight, in the order of the fields.
    pub fn as_array(&self) -> &[T; WEIGHT_COUNT] {
        // SAFETY: as in `from_fn`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// Applies `convert` to each weight.
    pub fn map<U: Copy>(&self, convert: impl Fn(T) -> U) -> TailWeights<U> {
        TailWeights::from_fn(|index| convert(self.as_array()[index]))
    }
}

/// The matrices of [`TailWeights`] in full, by output and input, with their zeros and fixed entries.
pub struct TailMatrices<T> {
    /// A.
    pub speed: Array2<T>,
    /// F.
    pub absorbers: Array2<T>,
    /// See [`TailWeights::kick`].
    pub kick: Array2<T>,
    /// See [`TailWeights::projection`].
    pub projection: Array2<T>,
    /// See [`TailWeights::limiter`].
    pub limiter: Array2<T>,
    /// See [`TailWeights::damping`].
    pub damping: Array2<T>,
}

impl<T: Copy> TailMatrices<T> {
    /// The entries that are not weights: 0, 2 and −2.
    pub const CONSTANTS: [f64; 3] = [0.0, 2.0, -2.0];

    /// Expands `weights`. `convert_constant` receives one of [`Self::CONSTANTS`].
    pub fn new(weights: &TailWeights<T>, convert_constant: impl Fn(f64) -> T) -> Self {
        let [zero, two, minus_two] = Self::CONSTANTS.map(convert_constant);
        // `values` fills the last rows and columns of `shape`, at every `step`-th column.
        let expand = |values: &[T], row_count: usize, shape: [usize; 2], step: usize, parity: usize| {
            let row_len = values.len() / row_count;
            let mut matrix = Array2::from_elem(shape, zero);
            for (index, &value) in values.iter().enumerate() {
                let row = index / row_len;
                let column = step * (index % row_len) + (row + parity) % step;
                matrix[[shape[0] - row_count + row, shape[1] - step * row_len + column]] = value;
            }
            matrix
        };
        let mut speed = Array2::from_elem([FIELD_COUNT; 2], zero);
        for (field, coupling) in [two].into_iter().chain(weights.couplings).enumerate() {
            speed[[field, field + 1]] = coupling;
            speed[[field + 1, field]] = coupling;
        }
        let mut kick =
            expand(weights.kick.as_flattened(), FREE_COUNT, [FIELD_COUNT, FIELD_COUNT + RANK], 2, 1);
        kick[[FIXED_COUNT - 1, 0]] = minus_two;
        Self {
            speed,
            absorbers: expand(
                weights.absorbers.as_flattened(),
                ABSORBER_COUNT,
                [ABSORBER_COUNT, FIELD_COUNT],
                2,
                0,
            ),
            kick,
            projection: expand(weights.projection.as_flattened(), RANK, [RANK, FIELD_COUNT], 2, 0),
            limiter: expand(weights.limiter.as_flattened(), FREE_COUNT, [FIELD_COUNT, FEATURE_COUNT], 1, 0),
            damping: expand(weights.damping.as_flattened(), FREE_COUNT, [FIELD_COUNT; 2], 2, 0),
        }
    }
}
