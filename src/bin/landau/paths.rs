//! The types of path arguments, and the check that no output overwrites an input or another output.
//!
//! An argument's type declares what the command does with the file. `main` checks every argument of
//! every command, and rejects a plain `PathBuf`, so a new argument cannot bypass the check.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::{Arg, ArgMatches};
use landau::network::{builtin, list_side_files};
use landau::tools::files::{self, FileIdentity};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    TableInput,
    Model,
    Onnx,
    Output,
    TableOutput,
    ResumableOutput,
    Figure,
    ReportDirectory,
}

macro_rules! define_path_types {
    ($($(#[$documentation:meta])* $name:ident => $role:ident,)*) => {
        $(
            $(#[$documentation])*
            #[derive(Clone)]
            pub struct $name(PathBuf);

            impl From<OsString> for $name {
                fn from(text: OsString) -> Self {
                    Self(text.into())
                }
            }

            impl std::ops::Deref for $name {
                type Target = Path;

                fn deref(&self) -> &Path {
                    &self.0
                }
            }

            impl AsRef<Path> for $name {
                fn as_ref(&self) -> &Path {
                    self
                }
            }
        )*

        /// The role that the type of `argument` declares, or `None` if it is not a path.
        fn get_role(argument: &Arg) -> Option<Role> {
            let type_id = argument.get_value_parser().type_id();
            assert!(
                type_id != std::any::TypeId::of::<PathBuf>(),
                "the argument `{}` must have a type from `paths`, not `PathBuf`",
                argument.get_id()
            );
            $(if type_id == std::any::TypeId::of::<$name>() {
                return Some(Role::$role);
            })*
            None
        }
    };
}

define_path_types! {
    /// A file that the command reads.
    InputPath => Input,
    /// A table that the command reads; `-` is standard input.
    TablePath => TableInput,
    /// A built-in model's name, or an ONNX file with its side files.
    ModelPath => Model,
    /// An ONNX file with its side files, even if it has a built-in model's name.
    OnnxPath => Onnx,
    /// A file that the command writes.
    OutputPath => Output,
    /// A file that the command writes instead of standard output.
    TableOutputPath => TableOutput,
    /// A regular file that the command writes, with its working files beside it.
    ResumableOutputPath => ResumableOutput,
    /// A file that the command writes with random access, so that it must be a regular one.
    RegularOutputPath => ResumableOutput,
    /// An SVG or PNG file that the command writes.
    FigurePath => Figure,
    /// The directory that `reproduce` fills.
    ReportDirectory => ReportDirectory,
}

/// A file of a command, and how an error message refers to it.
struct FileUse {
    description: String,
    identity: Option<FileIdentity>,
}

impl FileUse {
    fn new(label: &str, path: &Path) -> Self {
        Self { description: format!("{label} `{}`", path.display()), identity: FileIdentity::from_path(path) }
    }

    fn from_stream(description: &str, stream: impl std::os::fd::AsFd) -> Self {
        Self { description: description.into(), identity: FileIdentity::from_descriptor(stream) }
    }
}

/// Fails unless every output of `command` is writable, and distinct from its inputs and other outputs.
pub fn check_paths(command: &clap::Command, matches: &ArgMatches) -> anyhow::Result<()> {
    let mut inputs = Vec::new();
    let mut outputs = vec![FileUse::from_stream("standard output", std::io::stdout())];
    for argument in command.get_arguments() {
        let Some(role) = get_role(argument) else { continue };
        let id = argument.get_id().as_str();
        let label = argument.get_long().map_or_else(|| id.to_uppercase(), |flag| format!("--{flag}"));
        for path in matches.get_raw(id).into_iter().flatten().map(Path::new) {
            anyhow::ensure!(!path.as_os_str().is_empty(), "{label} is an empty path");
            let file = FileUse::new(&label, path);
            match role {
                Role::TableInput if path.as_os_str() == "-" => {
                    inputs.push(FileUse::from_stream("standard input", std::io::stdin()));
                }
                Role::Input | Role::TableInput => inputs.push(file),
                Role::Model if path.to_str().and_then(builtin::find_bytes).is_some() => {}
                Role::Model | Role::Onnx => {
                    let label = format!("{label}'s side file");
                    inputs.push(file);
                    inputs.extend(list_side_files(path).iter().map(|path| FileUse::new(&label, path)));
                }
                Role::Output => files::check_writable(path).map(|()| outputs.push(file))?,
                Role::TableOutput => files::check_writable(path).map(|()| outputs[0] = file)?,
                Role::ResumableOutput => files::check_replaceable(path).map(|()| outputs.push(file))?,
                Role::Figure => crate::plot::check_path(path).map(|()| outputs.push(file))?,
                Role::ReportDirectory => {
                    let paths = crate::reproduce::list_output_paths(path);
                    outputs.extend(paths.iter().map(|path| FileUse::new(&format!("{label}'s file"), path)));
                }
            }
        }
    }
    check_distinct(&inputs, &outputs)
}

fn check_distinct(inputs: &[FileUse], outputs: &[FileUse]) -> anyhow::Result<()> {
    for (index, output) in outputs.iter().enumerate().filter(|(_, output)| output.identity.is_some()) {
        for (others, kind) in [(inputs, "an input"), (&outputs[..index], "another output")] {
            if let Some(other) = others.iter().find(|other| other.identity == output.identity) {
                bail!(
                    "{} and {} are the same file: an output must not overwrite {kind}",
                    output.description,
                    other.description
                );
            }
        }
    }
    Ok(())
}
