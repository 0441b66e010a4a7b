//! Binds a command's columns to the fields of a header line.

use anyhow::{bail, ensure};
use csv::ByteRecord;

use super::column::{Selector, quote_names};
use super::lines::{SEPARATORS, count_filled_fields, split_fields};

/// A line, split at one separator and taken as a header.
pub struct Header {
    pub line_number: usize,
    pub separator: u8,
    pub names: Vec<String>,
    /// The number of fields up to the last that is not empty.
    pub named_count: usize,
    /// For each selector, the index of its field.
    pub indices: Vec<Option<usize>>,
    /// The number of required columns that it lacks.
    pub missing_count: usize,
}

impl Header {
    pub fn parse(line: &[u8], line_number: usize, separator: u8, selectors: &[Selector]) -> Self {
        let mut fields = ByteRecord::new();
        split_fields(line, separator, &mut fields);
        let names: Vec<String> = fields.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
        let indices: Vec<_> =
            selectors.iter().map(|selector| selector.find_matches(&names).first().copied()).collect();
        let missing_count = selectors
            .iter()
            .zip(&indices)
            .filter(|(s, index)| s.default.is_none() && index.is_none())
            .count();
        Self {
            line_number,
            separator,
            names,
            named_count: count_filled_fields(&fields),
            indices,
            missing_count,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.missing_count == 0
    }

    pub fn count_matches(&self) -> usize {
        self.indices.iter().flatten().count()
    }

    /// Whether a row has a field for each name, and no value beyond the header's fields.
    pub fn accepts_width(&self, fields: &ByteRecord) -> bool {
        fields.len() >= self.named_count && count_filled_fields(fields) <= self.names.len()
    }

    /// The separator that splits `row` to this header's width, leaving its `fields`. It need not be the
    /// header's own, since NumPy writes a header as it is typed.
    pub fn find_row_separator(&self, row: &[u8], fields: &mut ByteRecord) -> Option<u8> {
        let has_header_separator = self.separator != b' ' && row.contains(&self.separator);
        let alternatives = if has_header_separator { &[][..] } else { &SEPARATORS };
        [self.separator].iter().chain(alternatives).copied().find(|&separator| {
            let is_closed = split_fields(row, separator, fields);
            (has_header_separator && !is_closed) || (fields.len() > 1 && self.accepts_width(fields))
        })
    }

    /// Whether this line, though it cannot serve as the header, shows that the columns are not where
    /// `header` has them. `fits_row` says whether it has the width of the next row.
    pub fn contradicts(&self, header: &Self, fits_row: bool) -> bool {
        let pairs = self.indices.iter().zip(&header.indices).filter_map(|(index, other)| index.zip(*other));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        if fits_row {
            return pairs.iter().any(|(index, other)| index != other);
        }
        // A header with extra words around it still has all its names together, unlike prose.
        self.is_complete()
            && pairs.len() == header.count_matches()
            && pairs[pairs.len() - 1].0 - pairs[0].0 < header.named_count
            && !pairs.is_sorted_by_key(|(_, other)| other)
    }

    /// Fails unless each required column, and each optional one that is present, has a field of its own.
    pub fn validate(&self, selectors: &[Selector]) -> anyhow::Result<()> {
        for (position, (selector, index)) in selectors.iter().zip(&self.indices).enumerate() {
            let (name, header) = (selector.name, selector.get_header());
            ensure!(
                index.is_some() || selector.default.is_some(),
                "the header has no column `{header}`; its columns are {}: choose one with --column {name}=HEADER",
                quote_names(self.names[..self.named_count].iter().map(String::as_str))
            );
            ensure!(selector.find_matches(&self.names).len() <= 1, "there are two columns named `{header}`");
            if let Some(other) =
                self.indices[..position].iter().position(|other| other.is_some() && other == index)
            {
                bail!("the column `{header}` would be read as both `{}` and `{name}`", selectors[other].name);
            }
        }
        Ok(())
    }
}
