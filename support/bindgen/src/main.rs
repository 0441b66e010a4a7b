//! Rewrites the generated files of the checkout in the current directory. `make header` runs it.

use std::fs;

fn main() -> anyhow::Result<()> {
    for (path, text) in landau_bindgen::generate_files(".".as_ref())? {
        // An unchanged file keeps its timestamp, so nothing is rebuilt.
        if fs::read_to_string(path).ok().as_ref() != Some(&text) {
            fs::write(path, text)?;
        }
    }
    Ok(())
}
