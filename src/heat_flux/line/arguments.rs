//! The options, inputs and outputs of a line closure.

use super::{AllGather, Boundary, LineView, LineViewMut};
use crate::network::ModelFile;

/// What a [`LineClosure`](super::LineClosure) is created from.
#[derive(Clone, Copy, Debug)]
pub struct LineOptions<'a> {
    /// The number of cells of a line on this rank, at least 4.
    pub cell_count: usize,
    /// One width for all cells, or one for each.
    pub cell_widths: &'a [f64],
    /// The end before the first cell of rank 0.
    pub lower_boundary: Boundary,
    /// The end after the last cell of the last rank.
    pub upper_boundary: Boundary,
    /// Whether the line follows a magnetic field. This adds q⊥, and doubles the state.
    pub is_magnetized: bool,
    /// The index of this rank. Ranks hold consecutive segments of each line, in order.
    pub rank: usize,
    /// The number of ranks that share each line.
    pub rank_count: usize,
    /// A learned model, such as [`Model::file`](crate::Model::file). `None` selects the linear closure.
    pub model: Option<&'a ModelFile>,
}

impl<'a> LineOptions<'a> {
    /// The linear closure of an unmagnetized line on one rank, with the same boundary at both ends.
    pub fn new(cell_count: usize, cell_widths: &'a [f64], boundary: Boundary) -> Self {
        Self {
            cell_count,
            cell_widths,
            lower_boundary: boundary,
            upper_boundary: boundary,
            is_magnetized: false,
            rank: 0,
            rank_count: 1,
            model: None,
        }
    }
}

/// The fluid at cell centres, in any consistent units. `P` is [`LineViewMut`] for `advance`.
#[derive(Clone, Copy)]
pub struct LineInputs<'a, P = LineView<'a>> {
    /// The number of lines in each array.
    pub line_count: usize,
    /// ρ.
    pub mass_density: LineView<'a>,
    /// u, along the line.
    pub velocity: LineView<'a>,
    /// p∥ = m∫(v − u)² f dv, along the line.
    pub pressure: P,
    /// p⊥. A magnetized closure requires it, and any other rejects it.
    pub perpendicular_pressure: Option<P>,
    /// |B|. A magnetized closure requires it, and any other rejects it.
    pub magnetic_field: Option<LineView<'a>>,
    /// The BGK collision rate ν. The default is 0.
    pub collision_rate: Option<LineView<'a>>,
    /// The flux tube's cross-section S. The default is 1/|B| if magnetized, and otherwise 1.
    pub area: Option<LineView<'a>>,
    /// The exchange between ranks, which is required if `rank_count` exceeds 1.
    pub all_gather: Option<&'a AllGather<'a>>,
}

impl<'a, P> LineInputs<'a, P> {
    fn from_required(mass_density: LineView<'a>, velocity: LineView<'a>, pressure: P) -> Self {
        Self {
            line_count: 1,
            mass_density,
            velocity,
            pressure,
            perpendicular_pressure: None,
            magnetic_field: None,
            collision_rate: None,
            area: None,
            all_gather: None,
        }
    }
}

impl<'a> LineInputs<'a> {
    /// One line with no optional input, for `evaluate`.
    pub fn new(
        mass_density: impl Into<LineView<'a>>,
        velocity: impl Into<LineView<'a>>,
        pressure: impl Into<LineView<'a>>,
    ) -> Self {
        Self::from_required(mass_density.into(), velocity.into(), pressure.into())
    }
}

impl<'a> LineInputs<'a, LineViewMut<'a>> {
    /// One line with no optional input, for `advance`.
    pub fn new_mut(
        mass_density: impl Into<LineView<'a>>,
        velocity: impl Into<LineView<'a>>,
        pressure: impl Into<LineViewMut<'a>>,
    ) -> Self {
        Self::from_required(mass_density.into(), velocity.into(), pressure.into())
    }

    pub(super) fn as_read_only(&self) -> LineInputs<'_> {
        LineInputs {
            line_count: self.line_count,
            mass_density: self.mass_density,
            velocity: self.velocity,
            pressure: self.pressure.as_view(),
            perpendicular_pressure: self.perpendicular_pressure.as_ref().map(LineViewMut::as_view),
            magnetic_field: self.magnetic_field,
            collision_rate: self.collision_rate,
            area: self.area,
            all_gather: self.all_gather,
        }
    }
}

/// The arrays that `evaluate` fills. Each is optional.
#[derive(Debug, Default)]
pub struct LineOutputs<'a> {
    /// What the host subtracts from ∂t p∥ in each cell: ∂x(S q∥)/S, plus 2 q⊥ ∂x ln|B| if magnetized.
    pub heat_flux_divergence: Option<LineViewMut<'a>>,
    /// q∥ = m∫(v − u)³ f dv on the `cell_count` + 1 faces of each line.
    pub heat_flux: Option<LineViewMut<'a>>,
    /// What the host subtracts from ∂t p⊥ in each cell: ∂x(S q⊥)/S − q⊥ ∂x ln|B|.
    pub perpendicular_heat_flux_divergence: Option<LineViewMut<'a>>,
    /// q⊥, the flux of p⊥, on the `cell_count` + 1 faces of each line.
    pub perpendicular_heat_flux: Option<LineViewMut<'a>>,
    /// ∂t of the state, advection included.
    pub state_rate: Option<&'a mut [f64]>,
}

/// A call's summary over all lines and ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct LineStatus {
    /// A bound on the magnitude of every eigenvalue of the closure's equations, at the call's inputs.
    pub max_rate: f64,
    /// The bits of the line closure's [`flags`](super::flags).
    pub flags: u32,
}

impl LineStatus {
    pub(super) fn merge(self, other: Self) -> Self {
        Self { max_rate: self.max_rate.max(other.max_rate), flags: self.flags | other.flags }
    }
}
