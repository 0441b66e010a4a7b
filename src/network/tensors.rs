//! Every tensor of an ONNX model: reading those in side files, and rejecting invalid ones.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use prost::Message;

use super::check_size;
use super::onnx::tensor_proto::{DataLocation, DataType};
use super::onnx::{GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto};
use crate::error::require;
use crate::{Error, Result};

/// The initializers and constants, those of subgraphs and functions included.
fn list_tensors(model: &mut ModelProto) -> Vec<&mut TensorProto> {
    fn list_sparse_parts(sparse: &mut SparseTensorProto) -> impl Iterator<Item = &mut TensorProto> {
        sparse.values.iter_mut().chain(&mut sparse.indices)
    }
    fn collect_from_graph<'a>(graph: &'a mut GraphProto, tensors: &mut Vec<&'a mut TensorProto>) {
        tensors.extend(&mut graph.initializer);
        tensors.extend(graph.sparse_initializer.iter_mut().flat_map(list_sparse_parts));
        collect_from_nodes(&mut graph.node, tensors);
    }
    fn collect_from_nodes<'a>(nodes: &'a mut [NodeProto], tensors: &mut Vec<&'a mut TensorProto>) {
        for attribute in nodes.iter_mut().flat_map(|node| &mut node.attribute) {
            tensors.extend(attribute.t.iter_mut().chain(&mut attribute.tensors));
            tensors.extend(attribute.sparse_tensor.iter_mut().flat_map(list_sparse_parts));
            attribute
                .g
                .iter_mut()
                .chain(&mut attribute.graphs)
                .for_each(|graph| collect_from_graph(graph, tensors));
        }
    }
    let mut tensors = Vec::new();
    model.graph.iter_mut().for_each(|graph| collect_from_graph(graph, &mut tensors));
    model.functions.iter_mut().for_each(|function| collect_from_nodes(&mut function.node, &mut tensors));
    tensors
}

/// The side files that the ONNX file at `path` refers to. A pipe is not read, and an invalid file has none.
pub fn list_side_files(path: &Path) -> Vec<PathBuf> {
    let is_readable =
        path.metadata().is_ok_and(|file| file.is_file() && check_size(file.len() as usize).is_ok());
    let bytes = is_readable.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let mut model = ModelProto::decode(&*bytes).unwrap_or_default();
    let entries = list_tensors(&mut model).into_iter().flat_map(|tensor| &tensor.external_data);
    entries
        .filter(|entry| entry.key() == "location")
        .map(|entry| path.with_file_name(entry.value()))
        .collect()
}

/// Moves into `model`, whose file at `path` has `size` bytes, the weights in its side files.
/// Returns whether there were any.
pub(crate) fn read_side_files(model: &mut ModelProto, path: &Path, mut size: usize) -> Result<bool> {
    let mut has_side_files = false;
    for tensor in
        list_tensors(model).into_iter().filter(|tensor| tensor.data_location() == DataLocation::External)
    {
        let bytes = read_side_file(tensor, path, size)?;
        size += bytes.len();
        tensor.raw_data = Some(bytes);
        tensor.data_location = None;
        has_side_files = true;
        tensor.external_data.clear();
    }
    Ok(has_side_files)
}

fn read_side_file(tensor: &TensorProto, model: &Path, loaded_bytes: usize) -> Result<Vec<u8>> {
    let entry = |key| tensor.external_data.iter().find(|entry| entry.key() == key).map(|entry| entry.value());
    let location = entry("location").unwrap_or_default();
    let create_error =
        |cause: &str| Error::Model(format!("the side file `{location}` of `{}` {cause}", tensor.name()));
    let create_read_error = |cause: std::io::Error| create_error(&format!("cannot be read: {cause}"));
    let parse_entry = |key| {
        let number = entry(key).map(str::parse::<u64>).transpose();
        number
            .map_err(|_| create_error(&format!("has a corrupt {key}: `{}`", entry(key).unwrap_or_default())))
    };
    let create_location_error = || create_error("is outside the model's folder");

    if !Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(create_location_error());
    }
    let model_directory = std::path::absolute(model).and_then(|path| path.with_file_name("").canonicalize());
    let model_directory = model_directory.map_err(create_read_error)?;
    let path = model_directory.join(location).canonicalize().map_err(create_read_error)?;
    if !path.starts_with(&model_directory) {
        return Err(create_location_error());
    }
    // Opening a pipe would wait for a writer.
    let metadata = path.metadata().map_err(create_read_error)?;
    if !metadata.is_file() {
        return Err(create_error("is not a file"));
    }
    let offset = parse_entry("offset")?.unwrap_or(0);
    let length = parse_entry("length")?.unwrap_or(metadata.len().saturating_sub(offset));
    check_size(loaded_bytes.saturating_add(length as usize))?;
    if offset.saturating_add(length) > metadata.len() {
        return Err(create_error("is truncated"));
    }
    let mut bytes = vec![0; length as usize];
    File::open(path).and_then(|file| file.read_exact_at(&mut bytes, offset)).map_err(create_read_error)?;
    Ok(bytes)
}

/// Fails unless every tensor is in the model itself, and finite.
pub(crate) fn validate_tensors(model: &mut ModelProto) -> Result<()> {
    for tensor in list_tensors(model) {
        // Python's onnx writes the default explicitly once it has read a side file.
        let location = tensor.data_location.take().unwrap_or_default();
        require!(
            location == DataLocation::Default as i32,
            Model,
            "the weights `{}` are in a side file: open the model by its path",
            tensor.name()
        );
        require!(is_finite(tensor), Model, "the weights `{}` hold a NaN or an infinity", tensor.name());
    }
    Ok(())
}

/// Tests only the exponent bits, since arithmetic on a NaN could trap in the host.
fn is_finite(tensor: &TensorProto) -> bool {
    let (width, mask) = match DataType::try_from(tensor.data_type()) {
        Ok(DataType::Float16) => (2, 0x7c00),
        Ok(DataType::Float) => (4, 0x7f80),
        Ok(DataType::Double) => (8, 0x7ff0),
        _ => return true,
    };
    let raw = tensor.raw_data().chunks_exact(width).map(|x| u16::from_le_bytes([x[width - 2], x[width - 1]]));
    let floats = tensor.float_data.iter().map(|x| (x.to_bits() >> 16) as u16);
    let doubles = tensor.double_data.iter().map(|x| (x.to_bits() >> 48) as u16);
    raw.chain(floats).chain(doubles).all(|high_bits| high_bits & mask != mask)
}
