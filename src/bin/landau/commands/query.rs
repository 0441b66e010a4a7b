use std::io::Write;

use landau::network::builtin;
use landau::{Cells, Damping, FieldValue, Model, Options};

use crate::options::EngineFlags;
use crate::output::{Output, push_numbers};
use crate::paths::{ModelPath, TablePath};
use crate::progress::print_status;
use crate::table::{Column, ColumnHeaders, Table};

/// The rows in a chunk. One chunk is read while the previous one is evaluated.
const CHUNK_ROW_COUNT: usize = 8192;
const LINEAR_HINT: &str = "pass --linear for linear theory";
const COLUMNS: [Column; 5] = [
    Column::required("density"),
    Column::required("temperature"),
    Column::required("wavenumber"),
    Column::optional("amplitude", 0.0, LINEAR_HINT),
    Column::optional("age", 0.0, LINEAR_HINT),
];
/// Linear theory reads this many of the [`COLUMNS`], and the rest stay 0.
const LINEAR_COLUMN_COUNT: usize = 3;
type Row = [f64; COLUMNS.len()];

/// Evaluate the damping query for each row of a table
#[derive(clap::Args)]
pub struct Arguments {
    /// A table with the columns density, temperature, wavenumber and, optionally, amplitude and age; - is standard input
    cells: TablePath,
    #[command(flatten)]
    headers: ColumnHeaders,
    /// Give linear theory: read no amplitude or age, and ignore every other column
    #[arg(long)]
    linear: bool,
    /// A file, or a built-in name
    #[arg(long, default_value = builtin::DEFAULT)]
    model: ModelPath,
    /// normalised, si, si-ev or cgs
    #[arg(long, default_value = "normalised", value_name = "NAME")]
    units: String,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    output: Output,
}

pub fn run(
    Arguments { cells, headers, linear, model, units, engine, output }: Arguments,
) -> anyhow::Result<()> {
    let model = Model::open(model, Options { units: units.parse()?, ..engine.to_options()? })?;
    // Fails before any output if the model holds no damping rates.
    model.damping(Default::default())?;
    let columns = if linear { &COLUMNS[..LINEAR_COLUMN_COUNT] } else { &COLUMNS };
    let mut table = Table::open(&cells, columns, &headers)?;
    let mut row_count = 0;
    let mut flagged_count = 0;
    output.write(|sink| {
        let mut rows = read_chunk(&mut table)?;
        let mut text = Vec::from(Damping::FIELD_NAMES.join(",") + "\n");
        while rows.len() == CHUNK_ROW_COUNT {
            let (chunk_flagged_count, next_rows) =
                rayon::join(|| evaluate_rows(&model, &rows, &mut text), || read_chunk(&mut table));
            flagged_count += chunk_flagged_count?;
            row_count += rows.len();
            sink.write_all(&text)?;
            text.clear();
            rows = next_rows?;
        }
        flagged_count += evaluate_rows(&model, &rows, &mut text)?;
        row_count += rows.len();
        Ok(sink.write_all(&text)?)
    })?;
    if flagged_count > 0 {
        print_status(format_args!("{flagged_count} of {row_count} rows are flagged: see the `flags` column"));
    }
    Ok(())
}

/// The next rows, which are fewer than [`CHUNK_ROW_COUNT`] only at the table's end.
fn read_chunk(table: &mut Table) -> anyhow::Result<Vec<Row>> {
    let mut rows = Vec::with_capacity(CHUNK_ROW_COUNT);
    let mut row = Row::default();
    while rows.len() < CHUNK_ROW_COUNT && table.read_row(&mut row)? {
        rows.push(row);
    }
    Ok(rows)
}

/// Appends a line of results for each row, and returns the number of flagged rows.
fn evaluate_rows(model: &Model, rows: &[Row], text: &mut Vec<u8>) -> landau::Result<usize> {
    let count = rows.len();
    let rows = ndarray::aview2(rows);
    let [density, temperature, wavenumber, amplitude, age] =
        [0, 1, 2, 3, 4].map(|column| rows.column(column).into());
    let cells = Cells { density, temperature, wavenumber, amplitude: Some(amplitude), age: Some(age) };
    let mut results = vec![Damping::default(); count];
    model.query(count, &cells, &mut Damping::slice_as_arrays(&mut results))?;
    for result in &results {
        for value in result.to_values() {
            match value {
                FieldValue::Real(number) => push_numbers(text, [number]),
                FieldValue::Flags(flags) => write!(text, "{flags},").expect("a vector accepts every write"),
            }
        }
        *text.last_mut().expect("a value ends in a comma") = b'\n';
    }
    Ok(results.iter().filter(|result| result.flags != 0).count())
}
