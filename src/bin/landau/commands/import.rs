use landau::network::Metadata;
use landau::tools::dataset::Recipe;
use landau::tools::files;
use landau::tools::import::{Layout, import_model};

use crate::paths::{InputPath, OnnxPath, OutputPath};
use crate::progress::print_status;

/// Make a self-contained model from a DeepONet that DeepXDE or PyTorch exported
#[derive(clap::Args)]
pub struct Arguments {
    /// An ONNX file whose first input is the branch's T, whose second is the trunk's t, and whose output is W
    foreign: OnnxPath,
    /// A recipe with the problem and ranges that the network was trained on, and its tolerance
    #[arg(long, value_name = "FILE")]
    recipe: InputPath,
    /// The model to write
    #[arg(long, value_name = "FILE")]
    out: OutputPath,
}

pub fn run(Arguments { foreign, recipe, out }: Arguments) -> anyhow::Result<()> {
    let Recipe { name, problem, tolerance, text, .. } = Recipe::open(&recipe)?;
    let metadata = Metadata {
        name,
        problem,
        recipe: text,
        tolerance,
        test_error: None,
        table_nodes: Default::default(),
        table_densities: Default::default(),
    };
    let (model, layout) = import_model(&foreign, &metadata)?;
    files::write(&out, model.bytes())?;
    let layout = if layout == Layout::Paired { "paired" } else { "Cartesian" };
    print_status(format_args!(
        "imported a {layout} network; `landau check {}` measures its error",
        out.display()
    ));
    Ok(())
}
