//! Model files: ONNX, with our metadata.

use std::borrow::Cow;
use std::io::Read;
use std::num::NonZeroU32;
use std::path::Path;

use ndarray::{Array2, Axis, concatenate};
use prost::Message;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::graph::{self, Architecture};
use super::onnx::{GraphProto, ModelProto, OperatorSetIdProto, StringStringEntryProto};
use super::tail::{self, TailWeights};
use super::{FEATURES_VERSION, FORMAT_VERSION, Family, Metadata, Network, builtin, tensors};
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::{Error, Result};

/// The largest model file that is read.
pub const MAX_MODEL_BYTES: usize = 256 << 20;
const PREFIX: &str = "landau.";
pub(crate) const VERSION_KEY: &str = "landau.format_version";
const FEATURES_KEY: &str = "landau.features_version";
const CHECKSUM_KEY: &str = "landau.checksum";

/// A complete, validated model.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The model's name, ranges, recipe and errors.
    pub metadata: Metadata,
    /// The network, or `None` for a line closure's model or an [imported](Self::is_imported) one.
    pub network: Option<Network>,
    /// The weights of a line closure's model.
    pub tail: Option<Box<TailWeights<f32>>>,
    /// The file's format version, at most [`FORMAT_VERSION`].
    pub format_version: u32,
    /// The version of the features and constants that it was trained for, at most [`FEATURES_VERSION`].
    pub features_version: u32,
    /// The hash of the weights, and from format 2 on of the metadata too.
    pub(crate) checksum: String,
    bytes: Cow<'static, [u8]>,
}

impl ModelFile {
    /// The file for a trained network.
    pub fn new(network: &Network, metadata: &Metadata) -> Result<Self> {
        Self::from_graph(graph::build_graph(network), metadata, Some(Architecture::from_network(network)))
    }

    /// The file for a line closure's weights.
    pub fn from_tail(weights: &TailWeights<f32>, metadata: &Metadata) -> Result<Self> {
        Self::from_graph(tail::build_graph(weights), metadata, None)
    }

    fn from_graph(
        graph: GraphProto,
        metadata: &Metadata,
        architecture: Option<Architecture>,
    ) -> Result<Self> {
        let model = ModelProto {
            ir_version: Some(8),
            opset_import: vec![OperatorSetIdProto {
                domain: Some(String::new()),
                version: Some(graph::OPSET),
            }],
            producer_name: Some("landau".into()),
            graph: Some(graph),
            ..Default::default()
        };
        Self::attach_metadata(model, metadata, architecture)
    }

    /// Adds landau's metadata to `model`, replacing any earlier entries.
    pub(crate) fn attach_metadata(
        mut model: ModelProto,
        metadata: &Metadata,
        architecture: Option<Architecture>,
    ) -> Result<Self> {
        tensors::validate_tensors(&mut model)?;
        let Value::Object(mut entries) = serde_json::json!(metadata) else {
            unreachable!("metadata is a struct")
        };
        entries.insert("format_version".into(), FORMAT_VERSION.into());
        entries.insert("features_version".into(), FEATURES_VERSION.into());
        entries.insert("branch_inputs".into(), metadata.problem.list_branch_inputs().into());
        entries.insert("architecture".into(), serde_json::json!(architecture));
        model.metadata_props.retain(|entry| !entry.key().starts_with(PREFIX));
        model.metadata_props.extend(entries.into_iter().map(|(key, value)| StringStringEntryProto {
            key: Some(format!("{PREFIX}{key}")),
            value: Some(value.to_string()),
        }));
        let checksum =
            Value::from(hash_model(&model, is_foreign(architecture.is_some(), metadata))?).to_string();
        model
            .metadata_props
            .push(StringStringEntryProto { key: Some(CHECKSUM_KEY.into()), value: Some(checksum) });
        Self::from_bytes(&model.encode_to_vec())
    }

    /// The built-in model of this name, or else the file at this path.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        let path = name.as_ref();
        if let Some(bytes) = path.to_str().and_then(builtin::find_bytes) {
            return Self::from_proto(decode_model(bytes)?, bytes.into());
        }
        let (model, bytes) = read_model(path)?;
        Self::from_proto(model, bytes.into()).map_err(add_path_context(path))
    }

    /// The model whose file holds these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_proto(decode_model(bytes)?, bytes.to_vec().into())
    }

    fn from_proto(mut model: ModelProto, bytes: Cow<'static, [u8]>) -> Result<Self> {
        let _fp_guard = FpEnvironmentGuard::new();
        if model.graph.is_none() {
            return Err(create_no_graph_error());
        }
        let format_version =
            read_version(&model, VERSION_KEY, "format", FORMAT_VERSION)?.ok_or_else(|| {
                Error::Model(
                    "the file has no landau metadata: it is truncated, or needs `landau import`".into(),
                )
            })?;
        let features_version = match format_version {
            1 => 1,
            _ => read_version(&model, FEATURES_KEY, "features", FEATURES_VERSION)?
                .ok_or_else(|| create_missing_entry_error(FEATURES_KEY))?,
        };
        let mut entries = Map::new();
        for entry in &model.metadata_props {
            if let Some(key) = entry.key().strip_prefix(PREFIX) {
                entries
                    .insert(key.into(), serde_json::from_str(entry.value()).map_err(create_metadata_error)?);
            }
        }
        let mut take = |key: &str| {
            entries.remove(key).ok_or_else(|| create_missing_entry_error(&format!("{PREFIX}{key}")))
        };
        let architecture = take("architecture")?;
        // Later formats omit the entry that format 1 requires, so removing entries cannot downgrade a file.
        let checksum = take(if format_version == 1 { "weights_sha256" } else { "checksum" })?;
        let architecture: Option<Architecture> =
            serde_json::from_value(architecture).map_err(create_metadata_error)?;
        let metadata: Metadata = serde_json::from_value(entries.into()).map_err(create_metadata_error)?;
        metadata
            .problem
            .validate()
            .map_err(|cause| Error::Model(format!("the model's ranges are corrupt: {cause}")))?;

        tensors::validate_tensors(&mut model)?;
        let graph = model.graph.as_ref().ok_or_else(create_no_graph_error)?;
        let network = architecture.map(|architecture| architecture.load_network(graph)).transpose()?;
        let (actual_checksum, covered) = match format_version {
            1 => (hash_graph(graph, is_foreign(network.is_some(), &metadata)), "weights"),
            _ => (hash_model(&model, is_foreign(network.is_some(), &metadata))?, "weights or metadata"),
        };
        require!(
            checksum == actual_checksum,
            Model,
            "the {covered} were edited or are corrupt: they do not match their checksum"
        );
        if let Some(network) = &network {
            let actual = [network.branch.warps.len(), network.trunk.warps.len()];
            let expected = [metadata.problem.list_branch_inputs().len(), 1];
            require!(
                actual == expected,
                Model,
                "the inputs have the wrong shape: {actual:?} columns, not {expected:?}"
            );
        }
        let is_line = matches!(metadata.problem, Family::Line(_));
        let tail = is_line.then(|| tail::read_weights(graph).map(Box::new)).transpose()?;
        require!(
            !is_foreign(network.is_some(), &metadata) || matches!(metadata.problem, Family::Temperature(_)),
            Model,
            "the model's metadata is corrupt: it lacks the network's architecture"
        );
        Ok(Self {
            metadata,
            network,
            tail,
            format_version,
            features_version,
            checksum: actual_checksum,
            bytes,
        })
    }

    /// Whether the graph is another framework's, which only ONNX Runtime can run.
    pub fn is_imported(&self) -> bool {
        self.network.is_none() && self.tail.is_none()
    }

    /// The file's contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The file, with each head of our network padded with zeros to a multiple of `multiple` columns.
    pub(crate) fn encode_padded(&self, multiple: usize) -> Result<Cow<'_, [u8]>> {
        let Some(network) = &self.network else { return Ok(self.bytes().into()) };
        let mut model = decode_model(&self.bytes)?;
        let mut network = network.clone();
        for layer in network.heads.iter_mut().flat_map(|head| [&mut head.branch, &mut head.trunk]) {
            let (row_count, rank) = layer.weights.dim();
            let zeros = Array2::zeros((row_count, rank.next_multiple_of(multiple) - rank));
            layer.weights = concatenate![Axis(1), layer.weights, zeros];
        }
        model.graph = Some(graph::build_graph(&network));
        Ok(model.encode_to_vec().into())
    }

    /// The SHA-256 of the file, in hexadecimal, for a run's provenance.
    pub fn compute_sha256(&self) -> String {
        hex::encode(Sha256::digest(&self.bytes))
    }
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    require!(
        bytes <= MAX_MODEL_BYTES,
        Limit,
        "the model is too large: it has at least {bytes} bytes, and the limit is {} MiB",
        MAX_MODEL_BYTES >> 20
    );
    Ok(())
}

fn decode_model(bytes: &[u8]) -> Result<ModelProto> {
    check_size(bytes.len())?;
    ModelProto::decode(bytes)
        .map_err(|cause| Error::Model(format!("not an ONNX file, or truncated or corrupt ({cause})")))
}

fn create_metadata_error(cause: serde_json::Error) -> Error {
    Error::Model(format!("the model's metadata is corrupt: {cause}"))
}

fn create_missing_entry_error(key: &str) -> Error {
    Error::Model(format!("the file is truncated or corrupt: it lacks `{key}`"))
}

/// The version of `subject` in the entry `key`, if there is one. It must be from 1 to `max_version`.
fn read_version(model: &ModelProto, key: &str, subject: &str, max_version: u32) -> Result<Option<u32>> {
    let Some(entry) = model.metadata_props.iter().find(|entry| entry.key() == key) else { return Ok(None) };
    let version = serde_json::from_str::<NonZeroU32>(entry.value()).map_err(create_metadata_error)?.get();
    require!(
        version <= max_version,
        Model,
        "the model has {subject} version {version} (`{key}`), and this library reads up to {max_version}: it needs a newer landau"
    );
    Ok(Some(version))
}

pub(crate) fn create_no_graph_error() -> Error {
    Error::Model("the file is empty or truncated: it has no graph".into())
}

/// For `map_err`: adds the file's path to an error about its contents.
pub(crate) fn add_path_context(path: &Path) -> impl Fn(Error) -> Error {
    move |cause| match cause {
        Error::Limit(cause) => Error::Limit(format!("{}: {cause}", path.display())),
        cause => Error::Model(format!("{}: {cause}", path.display())),
    }
}

/// The ONNX file at `path` with the weights of its side files, and the bytes of all that as one file.
pub(crate) fn read_model(path: &Path) -> Result<(ModelProto, Vec<u8>)> {
    let create_read_error = |cause: std::io::Error| Error::File {
        path: path.to_owned(),
        cause: format!("{cause}; a model is a file or one of {}", builtin::list_names().join(", ")),
    };
    let file = std::fs::File::open(path).map_err(create_read_error)?;
    check_size(file.metadata().map_err(create_read_error)?.len() as usize).map_err(add_path_context(path))?;
    let mut bytes = Vec::new();
    file.take(MAX_MODEL_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(create_read_error)?;
    let mut model = decode_model(&bytes).map_err(add_path_context(path))?;
    if tensors::read_side_files(&mut model, path, bytes.len()).map_err(add_path_context(path))? {
        bytes = model.encode_to_vec();
    }
    Ok((model, bytes))
}

/// Whether a graph does not follow from its weights and metadata.
fn is_foreign(has_architecture: bool, metadata: &Metadata) -> bool {
    !has_architecture && !matches!(metadata.problem, Family::Line(_))
}

/// The checksum from format 2 on. It covers the graph, what defines its operators, and our other entries.
fn hash_model(model: &ModelProto, is_foreign: bool) -> Result<String> {
    let is_covered =
        |entry: &&StringStringEntryProto| entry.key().starts_with(PREFIX) && entry.key() != CHECKSUM_KEY;
    let mut metadata_props: Vec<_> = model.metadata_props.iter().filter(is_covered).cloned().collect();
    metadata_props.sort_by(|a, b| a.key.cmp(&b.key));
    let covered = ModelProto {
        opset_import: model.opset_import.clone(),
        functions: model.functions.clone(),
        metadata_props,
        ..Default::default()
    };
    let graph_hash = hash_graph(model.graph.as_ref().ok_or_else(create_no_graph_error)?, is_foreign);
    Ok(hex::encode(Sha256::new_with_prefix(graph_hash).chain_update(covered.encode_to_vec()).finalize()))
}

/// Our own graph follows from its architecture and weights. A foreign one is hashed in full.
fn hash_graph(graph: &GraphProto, is_foreign: bool) -> String {
    if is_foreign {
        return hex::encode(Sha256::digest(graph.encode_to_vec()));
    }
    hex::encode(
        graph.initializer.iter().fold(Sha256::new(), |hash, t| hash.chain_update(t.raw_data())).finalize(),
    )
}
