//! Reads tables of numbers as people save them, a row at a time. `docs/commands.md` has the rules.
//!
//! A line that names every required column is a header, at any position in the file. Such lines are collected
//! as candidates, and the next row selects the one that has its width.

mod column;
mod curve;
mod header;
mod lines;
mod number;
mod profile;
mod snapshots;

use std::path::Path;

use anyhow::{anyhow, bail, ensure};
pub use column::{Column, ColumnHeaders};
use column::{Selector, quote_names};
use csv::ByteRecord;
pub use curve::{CURVE_COLUMNS, read_curve};
use header::Header;
use lines::{Lines, SEPARATORS, count_filled_fields, is_blank, split_fields, strip_comment_marker};
use number::{NumberParser, is_number};
pub use profile::{PROFILE_COLUMNS, read_profile};
pub use snapshots::{SNAPSHOT_COLUMNS, read_snapshots};

/// The first header must be among this many lines.
const MAX_PREAMBLE_LINES: usize = 200;

pub struct Table {
    name: String,
    lines: Lines,
    selectors: Vec<Selector>,
    /// The header of the last row, with that row's separator.
    header: Option<Header>,
    /// The lines since the last row that may be a header, each split at every separator that it holds.
    candidates: Vec<Header>,
    number_parser: NumberParser,
    fields: ByteRecord,
}

impl Table {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, columns: &[Column], headers: &ColumnHeaders) -> anyhow::Result<Self> {
        let selectors = headers.build_selectors(columns)?;
        let (name, lines) = if path == "-" {
            ("standard input".into(), Lines::new(Box::new(std::io::stdin())))
        } else {
            let file = std::fs::File::open(path).map_err(landau::Error::in_file(path))?;
            (path.display().to_string(), Lines::new(Box::new(file)))
        };
        Ok(Self {
            name,
            lines,
            selectors,
            header: None,
            candidates: Vec::new(),
            number_parser: NumberParser::new(),
            fields: ByteRecord::new(),
        })
    }

    /// Reads the next row into `row`, in the order of the columns. Returns whether there was one.
    pub fn read_row(&mut self, row: &mut [f64]) -> anyhow::Result<bool> {
        self.scan_to_row(row).map_err(|error| self.locate_error(self.lines.line_number, error))
    }

    /// Calls `add_row` with each row and its line number, and adds the file and the line to its errors.
    fn for_each_row<const N: usize>(
        &mut self,
        mut add_row: impl FnMut([f64; N], usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut row = [0.0; N];
        while self.read_row(&mut row)? {
            let line_number = self.lines.line_number;
            add_row(row, line_number).map_err(|cause| self.locate_error(line_number, cause))?;
        }
        Ok(())
    }

    /// An error that names the file and the line.
    fn locate_error(&self, line_number: usize, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{}: line {line_number}: {cause:#}", self.name)
    }

    fn scan_to_row(&mut self, row: &mut [f64]) -> anyhow::Result<bool> {
        while self.lines.read_line()? {
            if is_blank(&self.lines.line) {
                continue;
            }
            if let Some(comment) = strip_comment_marker(&self.lines.line) {
                if !comment.starts_with(b" ") {
                    self.reject_ambiguous_comment()?;
                }
                self.collect_candidates()?;
                continue;
            }
            if self.header.is_none() || !self.candidates.is_empty() {
                let is_preamble = self.is_in_preamble() && !self.candidates.iter().any(Header::is_complete);
                if !self.is_numeric_line() && (self.collect_candidates()? || is_preamble) {
                    continue;
                }
                self.select_header(true)?;
            }
            match self.parse_row(row) {
                Ok(()) => return Ok(true),
                Err(error) if self.is_numeric_line() || !self.collect_candidates()? => return Err(error),
                Err(_) => {}
            }
        }
        if self.header.is_none() {
            self.select_header(false)?;
        }
        Ok(false)
    }

    fn is_in_preamble(&self) -> bool {
        self.header.is_none() && self.lines.line_number <= MAX_PREAMBLE_LINES
    }

    /// Whether the current line has enough numbers to be a row, and they outnumber its other fields.
    fn is_numeric_line(&mut self) -> bool {
        let required_count = self.selectors.iter().filter(|selector| selector.default.is_none()).count();
        SEPARATORS.into_iter().any(|separator| {
            split_fields(&self.lines.line, separator, &mut self.fields);
            let number_count = self.fields.iter().filter(|field| is_number(field)).count();
            number_count >= required_count && 2 * number_count > count_filled_fields(&self.fields).min(8)
        })
    }

    /// Adds the current line to the candidates, and returns whether it names every required column.
    fn collect_candidates(&mut self) -> anyhow::Result<bool> {
        let Lines { line, line_number, .. } = &self.lines;
        let text = strip_comment_marker(line).unwrap_or(line);
        // Any line before the first row may be the header whose names an error must list.
        let is_preamble = self.is_in_preamble();
        let start = self.candidates.len();
        // Of equal candidates the last is selected, so the preferred separator goes last.
        let separators = SEPARATORS.into_iter().rev().filter(|byte| *byte == b' ' || text.contains(byte));
        self.candidates.extend(
            separators
                .map(|separator| Header::parse(text, *line_number, separator, &self.selectors))
                .filter(|candidate| is_preamble || candidate.missing_count <= 1),
        );
        ensure!(
            self.candidates.len() <= MAX_PREAMBLE_LINES * SEPARATORS.len(),
            "the lines that name columns are over the limit of {MAX_PREAMBLE_LINES} before one row"
        );
        Ok(self.candidates[start..].iter().any(Header::is_complete))
    }

    /// Selects the header of the current line from the candidates and the previous header. `has_row` is
    /// false at the end of a table with no rows.
    fn select_header(&mut self, has_row: bool) -> anyhow::Result<()> {
        let previous_line_number = self.header.as_ref().map(|header| header.line_number);
        let mut candidates: Vec<_> = (self.header.take().into_iter().chain(self.candidates.drain(..)))
            .map(|header| {
                let separator = header.find_row_separator(&self.lines.line, &mut self.fields);
                (header, separator)
            })
            .collect();
        let best_index = (0..candidates.len()).max_by_key(|&index| {
            let (header, separator) = &candidates[index];
            let fits_row = separator.is_some();
            let is_new = header.is_complete() && Some(header.line_number) != previous_line_number;
            (
                fits_row && header.is_complete(),
                fits_row && header.missing_count <= 1,
                is_new,
                header.count_matches(),
                fits_row,
            )
        });
        let best = best_index.map(|index| candidates.swap_remove(index));
        let Some((mut header, separator)) =
            best.filter(|(header, separator)| header.count_matches() > 0 || separator.is_some() || !has_row)
        else {
            let required = self.selectors.iter().filter(|selector| selector.default.is_none());
            bail!(
                "found no header: a line before the numbers, among the first {MAX_PREAMBLE_LINES}, must name the columns {}",
                quote_names(required.map(Selector::get_header))
            );
        };
        header.validate(&self.selectors).inspect_err(|_| self.lines.line_number = header.line_number)?;
        for (other, separator) in candidates {
            if other.line_number > header.line_number
                && other.missing_count <= 1
                && other.contradicts(&header, separator.is_some())
            {
                self.lines.line_number = other.line_number;
                bail!(
                    "this line orders the columns differently from line {}, but is not a complete header: \
                     give it one name for each field, or delete it",
                    header.line_number
                );
            }
        }
        header.separator = separator.unwrap_or(header.separator);
        self.number_parser.comma_is_decimal = header.separator == b';';
        self.header = Some(header);
        Ok(())
    }

    /// Fails if the current comment is also a valid row, whose label starts with the comment marker.
    fn reject_ambiguous_comment(&mut self) -> anyhow::Result<()> {
        let fields = &mut self.fields;
        let is_row = self.candidates.iter().chain(&self.header).any(|header| {
            header.is_complete()
                && header.find_row_separator(&self.lines.line, fields).is_some()
                && header.indices.iter().flatten().all(|&index| fields.get(index).is_some_and(is_number))
        });
        ensure!(
            !is_row,
            "this line may be a comment, or a row whose label is `{}`: quote the label to read the row, or put a space after the comment marker to skip it",
            String::from_utf8_lossy(&fields[0]).escape_debug()
        );
        Ok(())
    }

    fn parse_row(&mut self, row: &mut [f64]) -> anyhow::Result<()> {
        let header = self.header.as_ref().expect("a header is selected before the first row");
        while !split_fields(&self.lines.line, header.separator, &mut self.fields) {
            ensure!(self.fields.len() <= header.names.len(), "a quote is not closed");
            self.lines.read_to_closing_quote(header.separator)?;
        }
        ensure!(
            header.accepts_width(&self.fields),
            "the row has {} fields, and the header at line {} has {}",
            self.fields.len(),
            header.line_number,
            header.named_count
        );
        for ((value, selector), index) in row.iter_mut().zip(&self.selectors).zip(&header.indices) {
            *value = match *index {
                None => selector.default.expect("the header has every required column").value,
                Some(index) => self.number_parser.parse(&self.fields[index]).map_err(|cause| {
                    let text = String::from_utf8_lossy(&self.fields[index]);
                    anyhow!("`{}` in column `{}` {cause}", text.escape_debug(), selector.get_header())
                })?,
            };
        }
        self.reject_unread_numbers(header)
    }

    /// Fails if an optional column took its default while the row has numbers that may be meant for it.
    fn reject_unread_numbers(&self, header: &Header) -> anyhow::Result<()> {
        let defaulted = self.selectors.iter().zip(&header.indices).filter(|(_, index)| index.is_none());
        let Some(default) = defaulted.clone().find_map(|(selector, _)| selector.default) else {
            return Ok(());
        };
        let columns = header.names.iter().zip(&self.fields).enumerate();
        let mut unread = columns
            .filter(|&(index, (_, field))| !header.indices.contains(&Some(index)) && is_number(field))
            .map(|(_, (name, _))| name.as_str())
            .peekable();
        ensure!(
            unread.peek().is_none(),
            "the table lacks {} and has unread numbers under {}: name each column with --column NAME=HEADER, or {}",
            quote_names(defaulted.map(|(selector, _)| selector.name)),
            quote_names(unread),
            default.hint
        );
        Ok(())
    }
}
