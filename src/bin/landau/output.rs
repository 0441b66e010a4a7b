//! Results, as CSV on standard output or in a file.

use std::io::{BufWriter, Write};

use crate::paths::TableOutputPath;

/// The destination of a command's table.
#[derive(clap::Args)]
pub struct Output {
    /// Write the table to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<TableOutputPath>,
}

impl Output {
    /// Lets `write` fill the output. If it fails, an existing file is unchanged.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let write_buffered = |sink: &mut dyn Write| -> anyhow::Result<()> {
            let mut sink = BufWriter::with_capacity(1 << 16, sink);
            write(&mut sink)?;
            Ok(sink.flush()?)
        };
        let Some(path) = &self.out else { return write_buffered(&mut std::io::stdout().lock()) };
        let mut other_error = None;
        let result = landau::tools::files::write_with(path, |file| {
            write_buffered(file).map_err(|error| match error.downcast() {
                Ok(io_error) => io_error,
                Err(other) => std::io::Error::other(other_error.insert(other).to_string()),
            })
        });
        // Only an I/O error is attributed to the output file.
        other_error.map_or_else(|| Ok(result?), Err)
    }

    /// Writes a table of named columns of numbers.
    pub fn write_columns(&self, columns: &[(&str, &[f64])]) -> anyhow::Result<()> {
        self.write(|sink| {
            writeln!(sink, "{}", columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","))?;
            let mut line = Vec::new();
            for row in 0..columns[0].1.len() {
                line.clear();
                push_numbers(&mut line, columns.iter().map(|(_, values)| values[row]));
                line.pop();
                line.push(b'\n');
                sink.write_all(&line)?;
            }
            Ok(())
        })
    }
}

/// Appends each number and a comma, in the fewest digits that read back exactly.
pub fn push_numbers(line: &mut Vec<u8>, numbers: impl IntoIterator<Item = f64>) {
    let mut digits = zmij::Buffer::new();
    for number in numbers {
        line.extend_from_slice(digits.format(number).as_bytes());
        line.push(b',');
    }
}

/// Whether the reader of standard output has closed the pipe, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
