//! The page that shows the tables and figures.

use super::figures::CaptionedFigure;
use super::paper_network::PREVIEW_STEP_DIVISOR;
use super::tables::has_paper_network;
use super::{Effort, Row};

/// The text in [`HEAD`] that identifies a page that this command wrote. It must not change, or the
/// directories of earlier versions would be refused.
pub const SIGNATURE: &str = "from fresh kinetic runs and trainings by <code>landau reproduce</code>";
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Landau damping with DeepONets, reproduced</title>
<style>
body { font: 16px/1.5 sans-serif; color: #222; background: white; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse }
th, td { text-align: right; padding: 0.2rem 0.9rem; border-bottom: 1px solid #ddd }
img { max-width: 100% }
</style>
<h1>Landau damping with DeepONets, reproduced</h1>
<p>The tables and figures of <a href="https://arxiv.org/abs/2507.16960">Surrogate Modeling of Landau Damping with
Deep Operator Networks</a>, from fresh kinetic runs and trainings by <code>landau reproduce</code>. Errors are
relative L2 errors of the field energy W(t), the paper's equation 9.</p>
<p>The networks are those of the built-in models, with a trunk of sinusoids. Test temperatures are random, as in the
paper; training temperatures follow a sequence that leaves no gaps. The spline is a cubic over T through the same
training runs. Errors below the solver's tolerance measure agreement with its runs, not with the exact solution.
The numbers are in <a href="tables.csv">tables.csv</a>, and the runs, with their recipes, in the HDF5 files.</p>
"#;
const PREVIEW_NOTICE: &str = "<p><b>This is a preview, with a tenth of the paper's runs, on coarse grids, and a tenth of the steps.</b></p>\n";
const TABLE_HEADER: &str = "<tr><th>training runs<th>test runs<th>statistic<th>training: paper<th>training: ours\
                       <th>test: paper<th>test: ours<th>test: spline";
const PAPER_NETWORK_HEADER: &str = "<th>training: paper's network<th>test: paper's network";
const PAPER_NETWORK_NOTICE: &str = "<p>The last two columns are the paper's own network, a branch and a trunk of 6 × 200 tanh \
                                    units, as landau trains it with Adam. It is not in the figures.</p>\n";

/// The page of a run that has not finished.
pub fn render_placeholder() -> String {
    format!(
        "{HEAD}<p><b>This run has not finished. If it was interrupted, the same command resumes it.</b></p>\n</html>\n"
    )
}

pub fn render_page(rows: &[Row], figures: &[CaptionedFigure], effort: Effort) -> String {
    let mut page = format!("{HEAD}{}", if effort == Effort::Quick { PREVIEW_NOTICE } else { "" });
    let mut header = TABLE_HEADER.to_owned();
    if has_paper_network(rows) {
        header += PAPER_NETWORK_HEADER;
        page += PAPER_NETWORK_NOTICE;
        if effort == Effort::Quick {
            page += &format!(
                "<p><b>Here it takes 1/{PREVIEW_STEP_DIVISOR} of its steps, too few to converge.</b></p>\n"
            );
        }
    }
    for (number, case) in [(3, "one mode"), (4, "five modes")] {
        page += &format!("<h2>Table {number}: {case}</h2>\n<table>\n{header}\n");
        for Row { runs, statistic, paper_errors, landau_errors, spline, paper_network_errors, .. } in
            rows.iter().filter(|row| row.table == number)
        {
            page += &format!(
                "<tr><td>{}<td>{}<td>{statistic}<td>{:.2e}<td><b>{:.2e}</b><td>{:.2e}<td><b>{:.2e}</b><td>{spline:.2e}",
                runs[0], runs[1], paper_errors[0], landau_errors[0], paper_errors[1], landau_errors[1]
            );
            page.extend(paper_network_errors.iter().flatten().map(|error| format!("<td>{error:.2e}")));
            page.push('\n');
        }
        page += "</table>\n";
    }
    for (number, _, caption) in figures {
        page += &format!(
            "<h2>Figure {number}</h2>\n<p>{caption} (<a href=\"figure-{number}.png\">PNG</a>)</p>\n\
             <img src=\"figure-{number}.svg\" alt=\"Figure {number}\">\n"
        );
    }
    page + "</html>\n"
}
