//! The list of engines, and the backends that each selects.

use std::fmt;
use std::str::FromStr;

use crate::damping::backend as damping;
use crate::error::require;
use crate::field_energy::backend as field_energy;
use crate::network::{Family, ModelFile};
use crate::{Error, Result};

/// An engine's name and the constructors of its backends.
pub(super) struct EngineDescriptor {
    name: &'static str,
    /// Whether it compiles the network to tables, which an imported model does not allow.
    uses_tables: bool,
    pub open_damping: damping::OpenBackend,
    pub open_field_energy: field_energy::OpenBackend,
}

/// Defines [`Engine`] from rows of `Variant(name, uses_tables, open_damping, open_field_energy)`.
macro_rules! define_engines {
    ($($(#[$doc:meta])* $variant:ident($name:literal, $uses_tables:literal, $damping:path, $field_energy:path),)*) => {
        /// The ways to run a model. One that cannot start is an error: there is no fallback.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Engine {
            $($(#[$doc])* $variant,)*
        }

        impl Engine {
            /// Every engine.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub(super) const fn get_descriptor(self) -> EngineDescriptor {
                match self {
                    $(Self::$variant => EngineDescriptor {
                        name: $name,
                        uses_tables: $uses_tables,
                        open_damping: $damping,
                        open_field_energy: $field_energy,
                    },)*
                }
            }
        }
    };
}

define_engines! {
    /// The network, compiled to interpolation tables when it is opened. It needs no ML runtime.
    Table("table", true, damping::table::open, field_energy::table::open),
    /// ONNX Runtime on the CPU.
    Ort("ort", false, damping::ort::open, field_energy::ort::open),
    /// ONNX Runtime's CUDA provider.
    OrtCuda("ort-cuda", false, damping::ort::open_on_gpu, field_energy::ort::open_on_gpu),
    /// The tables, on a GPU.
    Cuda("cuda", true, damping::cuda::open, field_energy::cuda::open),
}

impl Engine {
    /// The engine's name.
    pub const fn name(self) -> &'static str {
        self.get_descriptor().name
    }

    /// Fails, with the reason, if this engine supports none of the calls of the model in `file`.
    pub(super) fn check_support(self, file: &ModelFile) -> Result<()> {
        let name = &file.metadata.name;
        require!(
            !file.is_imported() || !self.get_descriptor().uses_tables,
            Engine,
            "the model `{name}` is imported, so it has no tables for the `{self}` engine: use the `ort` engine"
        );
        let kind = match file.metadata.problem {
            Family::Temperature(_) | Family::Wave(_) => return Ok(()),
            Family::Spectrum(_) | Family::Line(_) => "a heat-flux closure",
            Family::OldWave(_) => "an old-wave model",
        };
        require!(
            self == Self::Table,
            Engine,
            "the model `{name}` is {kind}, which the `{self}` engine cannot run: use `table`"
        );
        Ok(())
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|engine| engine.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let [names @ .., last_name] = Self::ALL.map(Self::name);
            Error::Input(format!("unknown engine `{name}`: use {} or {last_name}", names.join(", ")))
        })
    }
}
