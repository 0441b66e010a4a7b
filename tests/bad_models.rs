//! A damaged model is rejected with an error that names the cause, and a failed write preserves the old file.
#![cfg(feature = "tools")]

#[path = "hosts/ort_crate.rs"]
mod ort_crate;

use std::os::unix::fs::FileExt;

use landau::network::{MAX_MODEL_BYTES, ModelFile, builtin};
use landau::tools::files;
use landau::{Engine, Error, Model, Options};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn get_valid_bytes() -> &'static [u8] {
    builtin::find_bytes("single-mode").unwrap()
}

fn get_load_error(bytes: &[u8]) -> String {
    ModelFile::from_bytes(bytes).map(drop).expect_err("a damaged model loaded").to_string()
}

fn find_offset(text: &[u8]) -> usize {
    get_valid_bytes().windows(text.len()).position(|window| window == text).unwrap()
}

#[test]
fn from_bytes_rejects_every_truncation() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let size = get_valid_bytes().len();
    // Only near the ends can a truncation fall between two of the top-level fields.
    let lengths = (0..100).chain(find_offset(b"landau.architecture") - 100..size);
    for length in lengths.chain((0..500).map(|_| rng.random_range(0..size))) {
        let message = get_load_error(&get_valid_bytes()[..length]);
        assert!(message.contains("truncated") || message.contains("missing field"), "{length}: {message}");
    }
}

#[test]
fn corruption_never_changes_loaded_network_or_metadata() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let original = ModelFile::from_bytes(get_valid_bytes()).unwrap();
    let size = get_valid_bytes().len();
    let metadata_offset = find_offset(b"landau.architecture");
    let mut rejected_count = 0;
    for round in 0..3000 {
        let mut bytes = get_valid_bytes().to_vec();
        // The weights are most of the file, so the nodes and the metadata are sampled separately.
        let offset = rng.random_range([0..size, 0..2000, metadata_offset..size][round % 3].clone());
        match rng.random_range(0..4) {
            0 => bytes[offset] ^= 1 << rng.random_range(0..8),
            1 => bytes[offset..size.min(offset + 9)].fill(0xff),
            2 => bytes.insert(offset, rng.random()),
            _ => drop(bytes.drain(offset..size.min(offset + rng.random_range(1..64)))),
        }
        let Ok(file) = ModelFile::from_bytes(&bytes) else {
            rejected_count += 1;
            continue;
        };
        assert!(file.network == original.network, "round {round}");
        assert_eq!(file.metadata, original.metadata, "round {round}");
    }
    assert!(rejected_count > 2900, "only {rejected_count} were rejected");
}

#[test]
fn builtin_models_round_trip_to_same_bytes() {
    for name in builtin::list_names() {
        let file = ModelFile::open(name).unwrap();
        let rewritten = match &file.tail {
            Some(weights) => ModelFile::from_tail(weights, &file.metadata).unwrap(),
            None => ModelFile::new(file.network.as_ref().unwrap(), &file.metadata).unwrap(),
        };
        assert_eq!(rewritten.compute_sha256(), file.compute_sha256(), "{name}");
    }
}

#[test]
fn open_rejects_unsupported_engine() {
    for name in ["closure", "line-closure", "old-waves"] {
        for engine in [Engine::Ort, Engine::OrtCuda, Engine::Cuda] {
            let error = Model::open(name, Options { engine: Some(engine), ..Options::default() }).err();
            assert!(
                matches!(error, Some(Error::Engine(text)) if text.contains("use `table`")),
                "{name} on {engine}"
            );
        }
    }
}

#[test]
fn from_bytes_rejects_random_bytes() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..2000 {
        let bytes: Vec<u8> = (0..rng.random_range(0..200)).map(|_| rng.random()).collect();
        assert!(get_load_error(&bytes).contains("truncated"));
    }
}

#[test]
fn open_rejects_oversized_file_before_reading() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().write_all_at(get_valid_bytes(), 0).unwrap();
    for size in [MAX_MODEL_BYTES as u64 + 1, 1 << 40] {
        file.as_file().set_len(size).unwrap();
        assert!(
            matches!(ModelFile::open(file.path()), Err(Error::Limit(text)) if text.contains("too large"))
        );
    }
}

#[test]
fn open_rejects_tables_that_deviate_from_network() {
    for name in ["single-mode", "damping"] {
        let ModelFile { mut metadata, network, .. } = ModelFile::open(name).unwrap();
        metadata.table_nodes.values_mut().flatten().for_each(|nodes| *nodes = 8);
        let coarse = ModelFile::new(&network.unwrap(), &metadata).unwrap();
        let message = Model::from_file(coarse, Options::default()).map(drop).unwrap_err().to_string();
        assert!(message.contains("table") && message.contains("network"), "{name}: {message}");
    }
}

#[test]
fn failed_write_preserves_existing_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.onnx");
    files::write(&path, get_valid_bytes()).unwrap();
    let result = files::replace_file(&path, |temporary_path| {
        std::fs::write(temporary_path, &get_valid_bytes()[..100]).unwrap();
        // This is what a process killed now would leave.
        assert_eq!(std::fs::read(&path).unwrap(), get_valid_bytes());
        Err("the disk is full")
    });
    assert!(result.unwrap_err().to_string().contains("the disk is full"));
    assert_eq!(std::fs::read(&path).unwrap(), get_valid_bytes());
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1);
}
