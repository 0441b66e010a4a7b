//! Copies a wave model's tables to the device.
//!
//! A warp's threads read unrelated points, so the cost is the number of loads and of 32-byte sectors.
//! The device therefore holds each stencil's coefficients contiguously, 16 times the CPU's bytes in all.

use std::sync::Arc;

use crate::Result;
use crate::cuda::{Buffer, Gpu, Pointer, Stream, shared_struct};
use crate::damping::evaluator::DampingEvaluator;
use crate::damping::tables::WaveTables;
use crate::network::Gate;
use crate::network::table::axis::{Axis, SinglePrecisionMap, TERM_COUNT};
use crate::network::table::{integral, tricubic};
use crate::plasma::root_table::{self, Row};

type Piece = [Row; root_table::TERM_COUNT];
/// The 16-bit coefficients of one plane of a stencil, by time and A.
type Tile = [u32; 8];

shared_struct! {
    /// A polynomial over an axis, as in [`SinglePrecisionMap`].
    pub struct AxisMap {
        scale: f32,
        offset: f32,
        terms: [f32; TERM_COUNT],
        max_position: f32,
    }

    pub struct BranchAxes {
        maps: [AxisMap; 2],
        coefficient_counts: [i32; 2],
        /// 0 for an output without a gate.
        gate_scale: f32,
    }

    pub struct BicubicTable {
        axes: BranchAxes,
        coefficients: Pointer<f32>,
    }

    pub struct TricubicTable {
        axes: BranchAxes,
        t_interval_count: i32,
        t_scale: f64,
        t_offset: f64,
        t_terms: [f64; TERM_COUNT],
        /// By interval in A, interval in time, and plane of constant k.
        tiles: Pointer<Tile>,
        scales: Pointer<f32>,
    }

    pub struct IntegralTable {
        derivative: TricubicTable,
        t_density: AxisMap,
        node_values: Pointer<f32>,
    }

    pub struct Tables {
        log_energy: IntegralTable,
        frequency: TricubicTable,
        field_energy: TricubicTable,
        linear_error: BicubicTable,
        old_waves: IntegralTable,
        roots: Pointer<Piece>,
        transient: Pointer<f32>,
    }
}

impl AxisMap {
    fn new(map: &SinglePrecisionMap, terms: [f32; TERM_COUNT]) -> Self {
        Self { scale: map.scale, offset: map.offset, terms, max_position: map.max_position }
    }
}

impl BranchAxes {
    fn new([k, amplitude, _]: &[Axis; 3], gate: Option<Gate>) -> Self {
        Self {
            maps: [k, amplitude].map(|axis| AxisMap::new(&axis.single, axis.single.position_terms)),
            coefficient_counts: [k, amplitude].map(|axis| axis.coefficient_count() as i32),
            gate_scale: gate.map_or(0.0, |gate| gate.scale.abs()),
        }
    }
}

/// The coefficients of `table`, in the order of [`TricubicTable::tiles`].
fn expand_to_tiles(table: &tricubic::TricubicTable) -> Vec<Tile> {
    let [k_axis, a_axis, t_axis] = &table.axes;
    let shape = (a_axis.interval_count, t_axis.interval_count, k_axis.coefficient_count());
    let create_tile = |(j, l, i)| -> Tile {
        let get_coefficient = |index: usize| table.get_coefficient(i, j + index % 4, l + index / 4);
        bytemuck::cast::<[i16; 16], _>(std::array::from_fn(get_coefficient))
    };
    ndarray::indices(shape).into_iter().map(create_tile).collect()
}

/// Uploads arrays, and collects their buffers.
struct Uploader<'a> {
    gpu: &'a Arc<Gpu>,
    stream: &'a Stream,
    float_buffers: Vec<Buffer<f32>>,
    tile_buffers: Vec<Buffer<Tile>>,
}

impl Uploader<'_> {
    fn upload_floats(&mut self, values: &[f32]) -> Result<Pointer<f32>> {
        Ok(self.float_buffers.push_mut(Buffer::from_slice(self.gpu, self.stream, values)?).as_pointer())
    }

    fn upload_tricubic_table(&mut self, table: &tricubic::TricubicTable) -> Result<TricubicTable> {
        let tiles = Buffer::from_slice(self.gpu, self.stream, &expand_to_tiles(table))?;
        let t_axis = &table.axes[2];
        Ok(TricubicTable {
            axes: BranchAxes::new(&table.axes, table.gate),
            t_interval_count: t_axis.interval_count as i32,
            t_scale: t_axis.scale,
            t_offset: t_axis.offset,
            t_terms: t_axis.position_terms,
            tiles: self.tile_buffers.push_mut(tiles).as_pointer(),
            scales: self.upload_floats(&table.scales)?,
        })
    }

    fn upload_integral_table(&mut self, table: &integral::IntegralTable) -> Result<IntegralTable> {
        let t_map = &table.derivative.axes[2].single;
        Ok(IntegralTable {
            derivative: self.upload_tricubic_table(&table.derivative)?,
            t_density: AxisMap::new(t_map, t_map.density_terms),
            node_values: self.upload_floats(&table.node_values)?,
        })
    }
}

/// [`Tables`], with the memory that they point to.
pub struct DeviceTables {
    pub tables: Tables,
    _memory: (Vec<Buffer<f32>>, Vec<Buffer<Tile>>, Buffer<Piece>),
}

impl DeviceTables {
    pub fn new(
        gpu: &Arc<Gpu>,
        stream: &Stream,
        evaluator: &DampingEvaluator,
        tables: &WaveTables,
    ) -> Result<Self> {
        let roots = Buffer::from_slice(gpu, stream, &evaluator.roots.pieces)?;
        let mut uploader = Uploader { gpu, stream, float_buffers: Vec::new(), tile_buffers: Vec::new() };
        let tables = Tables {
            log_energy: uploader.upload_integral_table(&tables.log_energy)?,
            frequency: uploader.upload_tricubic_table(&tables.frequency)?,
            field_energy: uploader.upload_tricubic_table(&tables.field_energy)?,
            linear_error: BicubicTable {
                axes: BranchAxes::new(&tables.linear_error.axes, tables.linear_error.gate),
                coefficients: uploader.upload_floats(&tables.linear_error.coefficients)?,
            },
            old_waves: uploader.upload_integral_table(&evaluator.old_waves.table)?,
            roots: roots.as_pointer(),
            transient: uploader.upload_floats(&evaluator.transient.coefficients)?,
        };
        Ok(Self { tables, _memory: (uploader.float_buffers, uploader.tile_buffers, roots) })
    }
}
