//! The facade: an open model, which hosts hold and call. It selects the engine, sets the
//! floating-point environment and forwards each call to the layer that implements it.

mod closure;
mod device;
mod engine;

use std::path::Path;

use crate::damping::WaveModel;
use crate::field_energy::{self, TemperatureModel};
use crate::host::FpEnvironmentGuard;
use crate::network::{Family, ModelFile, builtin};
use crate::{
    Advanced, Case, Cell, Cells, Damping, DampingArrays, Error, Result, StepArrays, StepCell, StepCells,
    Units, WaveState, WaveStates,
};
pub use engine::Engine;

/// How to open a model.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// By default `table`, or `ort` for a model imported from another framework.
    pub engine: Option<Engine>,
    /// The units of the host's quantities.
    pub units: Units,
    /// The CUDA device of the engines that use one.
    pub device: usize,
}

/// A model, ready on an engine. Any number of threads may call it at once.
pub struct Model {
    file: ModelFile,
    engine: Engine,
    units: Units,
    kind: ModelKind,
}

/// The calls that a model supports, each on its backend.
enum ModelKind {
    Wave(Box<WaveModel>),
    Temperature(TemperatureModel),
    /// A closure or old-wave model, whose network is evaluated by its user.
    NetworkOnly,
}

impl Model {
    /// The default model, `damping`, on the default engine and in normalised units.
    pub fn new() -> Result<Self> {
        Self::open(builtin::DEFAULT, Options::default())
    }

    /// Opens the built-in model of this name, or else the file at this path.
    pub fn open(name: impl AsRef<Path>, options: Options) -> Result<Self> {
        Self::from_file(ModelFile::open(name)?, options)
    }

    /// Opens a model from the contents of its file.
    pub fn from_bytes(bytes: &[u8], options: Options) -> Result<Self> {
        Self::from_file(ModelFile::from_bytes(bytes)?, options)
    }

    /// Starts an engine on a model that has been read.
    pub fn from_file(file: ModelFile, options: Options) -> Result<Self> {
        let _fp_guard = FpEnvironmentGuard::new();
        let engine = options.engine.unwrap_or(if file.is_imported() { Engine::Ort } else { Engine::Table });
        engine.check_support(&file)?;
        let Options { units, device, .. } = options;
        let descriptor = engine.get_descriptor();
        let kind = match &file.metadata.problem {
            Family::Wave(family) => ModelKind::Wave(
                WaveModel::new(&file, *family, units, descriptor.open_damping, device)?.into(),
            ),
            Family::Temperature(family) => ModelKind::Temperature(TemperatureModel::new(
                &file,
                family,
                descriptor.open_field_energy,
                device,
            )?),
            Family::OldWave(_) | Family::Spectrum(_) | Family::Line(_) => ModelKind::NetworkOnly,
        };
        Ok(Self { file, engine, units, kind })
    }

    /// The model's file: its metadata, network, bytes and hash.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// The engine that runs it.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The units that it was opened with.
    pub fn units(&self) -> Units {
        self.units
    }

    #[inline]
    fn get_wave_model(&self) -> Result<&WaveModel> {
        match &self.kind {
            ModelKind::Wave(model) => Ok(model),
            _ => Err(self.create_no_damping_error()),
        }
    }

    #[cold]
    fn create_no_damping_error(&self) -> Error {
        Error::Model(format!(
            "the model `{}` holds no damping rates: use a model over wavenumber and amplitude, such as `damping`",
            self.file.metadata.name
        ))
    }

    /// The damping of one cell's wave.
    pub fn damping(&self, cell: Cell) -> Result<Damping> {
        let mut result = Damping::default();
        self.query(1, &cell.as_cells(), &mut result.as_arrays())?;
        Ok(result)
    }

    /// The damping of `count` cells. An invalid cell is flagged, and affects no other.
    #[inline]
    pub fn query(&self, count: usize, cells: &Cells, out: &mut DampingArrays) -> Result<()> {
        let _fp_guard = FpEnvironmentGuard::new();
        self.get_wave_model()?.query(count, cells, out)
    }

    /// The wavenumber k ≥ 0 of the linear Langmuir wave with this angular `frequency`, in the
    /// electrons' rest frame. It is 0 at the plasma frequency.
    ///
    /// # Errors
    /// [`Error::Input`] if `frequency` is below the plasma frequency, where no wave propagates, or if
    /// an argument is out of its domain.
    pub fn find_wavenumber(&self, density: f64, temperature: f64, frequency: f64) -> Result<f64> {
        let evaluator = &self.get_wave_model()?.evaluator;
        FpEnvironmentGuard::run(|| evaluator.find_wavenumber(density, temperature, frequency))
    }

    /// Advances the waves of `count` cells by `time_step`, of any length. An invalid cell is flagged
    /// and keeps its state.
    #[inline]
    pub fn advance(
        &self,
        count: usize,
        time_step: f64,
        cells: &StepCells,
        states: &mut WaveStates,
        out: &mut StepArrays,
    ) -> Result<()> {
        let _fp_guard = FpEnvironmentGuard::new();
        self.get_wave_model()?.advance(count, time_step, cells, states, out)
    }

    /// [`Self::advance`] for one cell.
    pub fn advance_cell(&self, time_step: f64, cell: StepCell, state: &mut WaveState) -> Result<Advanced> {
        let mut result = Advanced::default();
        self.advance(1, time_step, &cell.as_cells(), &mut state.as_arrays(), &mut result.as_arrays())?;
        Ok(result)
    }

    /// W = ∫E² dx at each of `times`, as `landau solve` gives it.
    pub fn predict(&self, case: Case, times: &[f64]) -> Result<Vec<f64>> {
        let mut energy = vec![0.0; times.len()];
        self.predict_into(&[case], times, &mut energy)?;
        Ok(energy)
    }

    /// W for each case at each time, into `out`, one whole curve after another.
    /// Returns the union of all points' [`flags`](crate::flags).
    pub fn predict_into(&self, cases: &[Case], times: &[f64], out: &mut [f64]) -> Result<u8> {
        let _fp_guard = FpEnvironmentGuard::new();
        let out = field_energy::validate_arguments(cases, times, out)?;
        let name = &self.file.metadata.name;
        match &self.kind {
            ModelKind::Temperature(model) => model.predict(name, cases, times, out).map(|()| 0),
            ModelKind::Wave(model) => field_energy::predict_from_query(model, name, cases, times, out),
            ModelKind::NetworkOnly => Err(Error::Model(format!("the model `{name}` holds no field energy"))),
        }
    }
}
