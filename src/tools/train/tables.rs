//! Chooses the smallest tables that approximate a trained network within the tolerance.

use rayon::prelude::*;

use super::node_density::estimate_node_densities;
use crate::damping::old_waves;
use crate::damping::probe::Probe;
use crate::damping::tables::{WaveTables, create_axes};
use crate::error::require;
use crate::field_energy::backend::table::CurveTable;
use crate::network::table::bicubic::BicubicTable;
use crate::network::table::integral::IntegralTable;
use crate::network::table::tricubic::TricubicTable;
use crate::network::table::{MAX_COEFFICIENTS, OutputTable, TOLERANCE, count_values};
use crate::network::{Family, Metadata, ModelFile, Network, TemperatureFamily, WaveFamily, builtin, output};
use crate::numerics::storage::ArrayWriter;
use crate::plasma::max_or_nan;
use crate::plasma::root_table::{self, RootTable};
use crate::plasma::transient::{self, Transient};
use crate::{Error, Result};

// These constants are chosen, not fitted. `cpp/examples/million_cells.cpp` checks the resulting tables
// against the network on independent cells.

/// The fraction of the tolerance to aim for, since the probes can miss the maximum error.
const TOLERANCE_FRACTION: f64 = 0.85;
/// The error peaks in narrow regions, which take half a million points to locate.
const PROBE_COUNT: usize = 4096;
/// The paper's cases are learned to far better than the tolerance, and their tables keep that.
const CURVE_TOLERANCE: f64 = 4e-6;
/// The scales of the outputs for which it is under 1. The table of ln U also gives γ.
const LINEAR_ERROR_SCALE: f64 = 0.25;
const LOG_ENERGY_SCALE: f64 = 0.85;
/// The fewest nodes along an axis.
const MIN_NODE_COUNT: usize = 4;

/// Sets the `table_nodes` and `table_densities` of `metadata`, for its `network`.
pub fn choose_table_layouts(network: &Network, metadata: &mut Metadata) -> Result<()> {
    match metadata.problem.clone() {
        Family::Wave(family) => {
            let probes = (0..PROBE_COUNT).into_par_iter().map(|index| Probe::new(network, &family, index));
            let search = LayoutSearch { network, family, probes: probes.collect::<Result<_>>()? };
            search.choose_layout::<IntegralTable>(output::LOG_ENERGY_SHIFT, LOG_ENERGY_SCALE, metadata)?;
            search.choose_layout::<TricubicTable>(output::FREQUENCY_SHIFT, 1.0, metadata)?;
            search.choose_layout::<TricubicTable>(output::FIELD_ENERGY_RATIO, 1.0, metadata)?;
            search.choose_layout::<BicubicTable>(output::LINEAR_ERROR, LINEAR_ERROR_SCALE, metadata)?;
        }
        Family::Temperature(family) => {
            metadata
                .table_nodes
                .insert(output::FIELD_ENERGY.into(), vec![choose_curve_node_count(network, &family)?]);
        }
        _ => {}
    }
    Ok(())
}

/// The name and the contents of each `models/NAME.tables`, for the default model and the old-wave model.
pub fn encode_stored_tables(
    wave_model: &ModelFile,
    old_wave_model: &ModelFile,
) -> Result<[(&'static str, Vec<u8>); 4]> {
    let Family::Wave(family) = &wave_model.metadata.problem else {
        return Err(Error::Model(format!("the model `{}` is not a wave model", wave_model.metadata.name)));
    };
    let keys =
        [&wave_model.checksum, &old_wave_model.checksum, root_table::STORED_NAME, transient::STORED_NAME];
    let [mut waves, mut old_waves, mut roots, mut transients] = keys.map(ArrayWriter::new);
    WaveTables::fit_network(wave_model, family)?.write_arrays(&mut waves);
    old_waves::fit_table(old_wave_model)?.write_arrays(&mut old_waves);
    roots.write_array(&RootTable::fit_roots().pieces);
    transients.write_array(&Transient::fit_response().coefficients);
    Ok([
        (builtin::DEFAULT, waves.0),
        (old_waves::MODEL_NAME, old_waves.0),
        (root_table::STORED_NAME, roots.0),
        (transient::STORED_NAME, transients.0),
    ])
}

fn choose_curve_node_count(network: &Network, family: &TemperatureFamily) -> Result<usize> {
    let mut count = 65;
    let mut previous_error = f64::MAX;
    loop {
        let error = CurveTable::new_unchecked(network, family, count)?.measure_error(network, family);
        // An error that has stopped falling is the network's own rounding.
        if error <= CURVE_TOLERANCE
            || (error <= TOLERANCE_FRACTION * TOLERANCE && error > 0.5 * previous_error)
        {
            return Ok(count);
        }
        count = 2 * count - 1;
        previous_error = error;
    }
}

struct LayoutSearch<'a> {
    network: &'a Network,
    family: WaveFamily,
    probes: Vec<Probe>,
}

impl LayoutSearch<'_> {
    /// Refines all axes until the table of output `name` meets the tolerance, relative to `scale`. Then
    /// coarsens each axis in turn while it still does.
    fn choose_layout<T: OutputTable>(&self, name: &str, scale: f64, metadata: &mut Metadata) -> Result<()> {
        let head = self.network.get_head(name)?;
        let tolerance = TOLERANCE_FRACTION * TOLERANCE * scale;
        let (node_counts, densities) = estimate_node_densities(self.network, &self.family, name, tolerance)?;
        let mut node_counts = node_counts.map(|count| count.max(MIN_NODE_COUNT));
        let is_accurate = |node_counts| {
            let table = T::fit_head(self.network, head, create_axes(&self.family, node_counts, densities));
            let errors: Vec<f64> =
                self.probes.par_iter().map(|probe| probe.measure_error(name, &table)).collect();
            max_or_nan(errors) <= tolerance
        };
        loop {
            require!(
                count_values(head, node_counts) <= MAX_COEFFICIENTS,
                Limit,
                "no table of up to {MAX_COEFFICIENTS:e} values approximates `{name}`: train on a narrower range or on more runs"
            );
            if is_accurate(node_counts) {
                break;
            }
            node_counts = node_counts.map(|count| count + count.div_ceil(5));
        }
        for divisor in [12, 36] {
            let mut reducible_axes = vec![0, 1, 2];
            while !reducible_axes.is_empty() {
                reducible_axes.retain(|&axis| {
                    let mut coarser_counts = node_counts;
                    coarser_counts[axis] -= coarser_counts[axis].div_ceil(divisor);
                    let is_reduced = coarser_counts[axis] >= MIN_NODE_COUNT && is_accurate(coarser_counts);
                    node_counts = if is_reduced { coarser_counts } else { node_counts };
                    is_reduced
                });
            }
        }
        metadata.table_nodes.insert(name.into(), node_counts.into());
        metadata.table_densities.insert(name.into(), densities);
        Ok(())
    }
}
