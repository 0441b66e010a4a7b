//! Rebuilds the precomputed tables, `models/*.tables`. `make tables` runs it.
//!
//! Each argument is the path of a model whose table layouts are first chosen afresh, as `landau train` does.

use std::path::Path;

use landau::network::ModelFile;
use landau::tools::files;
use landau::tools::train::{choose_table_layouts, encode_stored_tables};

fn main() -> anyhow::Result<()> {
    for path in std::env::args().skip(1) {
        let ModelFile { mut metadata, network, .. } = ModelFile::open(&path)?;
        let network = network.ok_or_else(|| anyhow::anyhow!("{path} is imported, so it has no tables"))?;
        choose_table_layouts(&network, &mut metadata)?;
        println!("{path}: {:?}", metadata.table_nodes);
        files::write(Path::new(&path), ModelFile::new(&network, &metadata)?.bytes())?;
    }
    let wave_model = ModelFile::open("models/damping.onnx")?;
    let old_wave_model = ModelFile::open("models/old-waves.onnx")?;
    for (name, bytes) in encode_stored_tables(&wave_model, &old_wave_model)? {
        println!("models/{name}.tables: {} bytes", bytes.len());
        files::write(Path::new(&format!("models/{name}.tables")), &bytes)?;
    }
    Ok(())
}
