//! The tables of a wave model.

use fearless_simd::Simd;

use super::lookup::{Lookup, RequestedOutputs};
use super::probe::Probe;
use crate::Result;
use crate::error::require;
use crate::network::table::axis::{Axis, NodeDensity};
use crate::network::table::bicubic::BicubicTable;
use crate::network::table::integral::IntegralTable;
use crate::network::table::stencil::{Points, Workspace};
use crate::network::table::tricubic::TricubicTable;
use crate::network::table::{
    OutputTable, check_error, check_value_count, count_values, get_network, get_node_counts,
    get_node_densities,
};
use crate::network::{Head, ModelFile, Warp, WaveFamily, output};
use crate::numerics::storage::{AlignedBytes, ArrayReader, include_tables};

/// The tables run over √(kλ_D) and √A, as the network does.
pub const WARPS: [Warp; 2] = [Warp::Sqrt; 2];

/// The tables of the default model.
static STORED_TABLES: &AlignedBytes<[u8]> = include_tables!("damping");

pub struct WaveTables {
    /// It also gives γ, so dU/dt = −2γU to rounding.
    pub log_energy: IntegralTable,
    pub frequency: TricubicTable,
    pub field_energy: TricubicTable,
    pub linear_error: BicubicTable,
}

/// The ranges of √(kλ_D), √A and t in a family, with its margin.
pub fn compute_axis_ranges(family: &WaveFamily) -> [[f64; 2]; 3] {
    let family = family.with_margin();
    let max_amplitude = family.get_amplitude_limit(family.wavenumber[1]);
    [family.wavenumber.map(f64::sqrt), [0.0, max_amplitude.sqrt()], [0.0, family.t_end]]
}

pub fn create_axes(family: &WaveFamily, node_counts: [usize; 3], densities: [NodeDensity; 3]) -> [Axis; 3] {
    let ranges = compute_axis_ranges(family);
    std::array::from_fn(|axis| Axis::new(ranges[axis], node_counts[axis], densities[axis]))
}

/// The head of output `name`, and the axes that the metadata gives its table.
fn read_layout<'a>(file: &'a ModelFile, family: &WaveFamily, name: &str) -> Result<(&'a Head, [Axis; 3])> {
    let head = get_network(file)?.get_head(name)?;
    let node_counts = get_node_counts(&file.metadata.table_nodes, name)?;
    check_value_count(name, count_values(head, node_counts))?;
    Ok((head, create_axes(family, node_counts, get_node_densities(&file.metadata.table_densities, name)?)))
}

impl WaveTables {
    /// The stored tables if `file` is the default model, and otherwise [`Self::fit_network`].
    pub fn new(file: &ModelFile, family: &WaveFamily) -> Result<Self> {
        Self::read_stored(file, family).map_or_else(|| Self::fit_network(file, family), Ok)
    }

    fn read_stored(file: &ModelFile, family: &WaveFamily) -> Option<Self> {
        fn read_table<T: OutputTable>(
            reader: &mut ArrayReader,
            layout: Result<(&Head, [Axis; 3])>,
        ) -> Option<T> {
            layout.ok().and_then(|(head, axes)| T::read_arrays(reader, head, axes))
        }
        let reader = &mut ArrayReader::open(STORED_TABLES, &file.checksum)?;
        Some(Self {
            log_energy: read_table(reader, read_layout(file, family, output::LOG_ENERGY_SHIFT))?,
            frequency: read_table(reader, read_layout(file, family, output::FREQUENCY_SHIFT))?,
            field_energy: read_table(reader, read_layout(file, family, output::FIELD_ENERGY_RATIO))?,
            linear_error: read_table(reader, read_layout(file, family, output::LINEAR_ERROR))?,
        })
    }

    /// Writes the arrays that [`Self::new`] reads.
    #[cfg(feature = "tools")]
    pub fn write_arrays(&self, writer: &mut crate::numerics::storage::ArrayWriter) {
        self.log_energy.write_arrays(writer);
        self.frequency.write_arrays(writer);
        self.field_energy.write_arrays(writer);
        self.linear_error.write_arrays(writer);
    }

    /// Builds the tables and checks them against the network.
    pub fn fit_network(file: &ModelFile, family: &WaveFamily) -> Result<Self> {
        fn fit_table<T: OutputTable>(
            file: &ModelFile,
            family: &WaveFamily,
            probe: &Probe,
            name: &str,
        ) -> Result<T> {
            let (head, axes) = read_layout(file, family, name)?;
            let table = T::fit_head(get_network(file)?, head, axes);
            check_error(name, probe.measure_error(name, &table))?;
            Ok(table)
        }
        let network = get_network(file)?;
        require!(
            network.branch.warps == WARPS,
            Model,
            "the branch's input warps are {:?}, but a wave model needs {WARPS:?}",
            network.branch.warps
        );
        let probe = &Probe::new(network, family, 0)?;
        Ok(Self {
            // W has the largest working arrays, whose memory the other tables then reuse.
            field_energy: fit_table(file, family, probe, output::FIELD_ENERGY_RATIO)?,
            log_energy: fit_table(file, family, probe, output::LOG_ENERGY_SHIFT)?,
            frequency: fit_table(file, family, probe, output::FREQUENCY_SHIFT)?,
            linear_error: fit_table(file, family, probe, output::LINEAR_ERROR)?,
        })
    }

    /// Fills in the `requested` outputs of `lookup`, and that for γ.
    #[inline(always)]
    pub fn interpolate_outputs<S: Simd, const N: usize>(
        &self,
        simd: S,
        lookup: &mut Lookup<N>,
        requested: RequestedOutputs,
        workspace: &mut Workspace<N>,
    ) {
        let [mut root_k, mut root_a] = warp_branch_inputs(lookup);
        let points = Points { branch: [&root_k, &root_a], t: &lookup.t };
        let needs_log_energy = requested.energy || lookup.has_old_wave;
        let log_energy = needs_log_energy.then_some(&mut lookup.log_energy_shift);
        self.log_energy.evaluate_with_rates(
            simd,
            points,
            workspace,
            log_energy,
            &mut lookup.damping_rate_shift,
        );
        if requested.frequency {
            self.frequency.evaluate(simd, points, workspace, &mut lookup.frequency_shift);
        }
        if requested.linear_error {
            self.linear_error.evaluate(simd, points, workspace, &mut lookup.linear_error);
        }
        if requested.field_energy {
            // Cells that discard their W all read the same rows, which stay in the cache.
            for cell in 0..N {
                let is_used = N == 1 || lookup.log_energy_shift[cell] > lookup.waveform_threshold[cell];
                (root_k[cell], root_a[cell]) =
                    if is_used { (root_k[cell], root_a[cell]) } else { (1.0, 0.0) };
            }
            let points = Points { branch: [&root_k, &root_a], t: &lookup.t };
            self.field_energy.evaluate(simd, points, workspace, &mut lookup.field_energy_ratio);
        }
    }
}

/// √(kλ_D) and √A: the table coordinates of the branch inputs.
#[inline(always)]
pub(super) fn warp_branch_inputs<const N: usize>(lookup: &Lookup<N>) -> [[f32; N]; 2] {
    let mut root_k = [0.0; N];
    let mut root_a = [0.0; N];
    for cell in 0..N {
        (root_k[cell], root_a[cell]) = (lookup.k[cell].sqrt(), lookup.amplitude[cell].sqrt());
    }
    [root_k, root_a]
}
