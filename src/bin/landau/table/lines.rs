//! Splits text into lines and fields.

use std::io::{BufRead, BufReader, Read};

use anyhow::ensure;
use csv::ByteRecord;

/// The separators, in order of precedence. A space matches any run of whitespace.
pub const SEPARATORS: [u8; 5] = *b";\t,| ";
const MAX_LINE_BYTES: usize = 1 << 20;

type Source = Box<dyn Read + Send>;

/// Lines that end in LF, CRLF or CR.
pub struct Lines {
    source: BufReader<Source>,
    /// The current line, without its terminator.
    pub line: Vec<u8>,
    /// The number of the current line. For a record with a quoted line break, that of its first line.
    pub line_number: usize,
    line_count: usize,
    follows_carriage_return: bool,
}

impl Lines {
    pub fn new(bytes: Source) -> Self {
        let text =
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        let source = BufReader::with_capacity(1 << 16, Box::new(text) as Source);
        Self { source, line: Vec::new(), line_number: 0, line_count: 0, follows_carriage_return: false }
    }

    /// Replaces `self.line` with the next line, and returns whether there was one.
    pub fn read_line(&mut self) -> anyhow::Result<bool> {
        self.line.clear();
        self.line_number = self.line_count + 1;
        self.append_line()
    }

    /// Extends `self.line`, which ends inside a quoted field, through the line that closes the field.
    pub fn read_to_closing_quote(&mut self, separator: u8) -> anyhow::Result<()> {
        loop {
            self.line.push(b'\n');
            let start = self.line.len();
            ensure!(self.append_line()?, "a quote is not closed");
            let unescaped = String::from_utf8_lossy(&self.line[start..]).replace("\"\"", "");
            if let Some((_, rest)) = unescaped.split_once('"') {
                // Any other quote opens a later row's field, and the rows up to it must not be dropped.
                let ends_field = rest.starts_with(char::from(separator))
                    || rest.trim_ascii_start().bytes().next().is_none_or(|byte| byte == separator);
                ensure!(ends_field, "a quote is not closed");
                return Ok(());
            }
        }
    }

    fn append_line(&mut self) -> anyhow::Result<bool> {
        let initial_length = self.line.len();
        self.line_count += 1;
        loop {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok(self.line.len() > initial_length);
            }
            let skipped_count =
                usize::from(std::mem::take(&mut self.follows_carriage_return) && buffer[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &buffer[skipped_count..]).map(|end| skipped_count + end);
            self.line.extend_from_slice(&buffer[skipped_count..end.unwrap_or(buffer.len())]);
            self.follows_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let consumed_count = end.map_or(buffer.len(), |end| end + 1);
            self.source.consume(consumed_count);
            ensure!(
                self.line.len() <= MAX_LINE_BYTES,
                "the line is over the limit of 1 MiB, or a quote is not closed"
            );
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

/// Splits a line, and returns whether its quotes are closed.
pub fn split_fields(line: &[u8], separator: u8, fields: &mut ByteRecord) -> bool {
    fields.clear();
    if memchr::memchr(b'"', line).is_some() {
        // A quote that is left open absorbs this sentinel, which otherwise is a record of its own.
        let text = [line.trim_ascii_start(), b"\n."].concat();
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(&text[..]);
        let mut records = reader.byte_records().flatten();
        let record = records.next().unwrap_or_default();
        fields.extend(record.iter().map(strip_quotes).filter(|field| separator != b' ' || !field.is_empty()));
        return records.next().is_some();
    }
    if separator == b' ' {
        fields.extend(line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()));
    } else {
        let mut start = 0;
        for end in memchr::memchr_iter(separator, line).chain([line.len()]) {
            fields.push_field(line[start..end].trim_ascii());
            start = end + 1;
        }
    }
    true
}

/// The csv crate leaves the quotes of a field that starts with a space.
fn strip_quotes(field: &[u8]) -> &[u8] {
    let field = field.trim_ascii();
    field.strip_prefix(b"\"").and_then(|field| field.strip_suffix(b"\"")).unwrap_or(field)
}

/// The number of fields up to the last that is not empty.
pub fn count_filled_fields(fields: &ByteRecord) -> usize {
    fields.len() - fields.iter().rev().take_while(|field| field.is_empty()).count()
}

/// Whether a line is a horizontal rule or a Markdown fence, or holds nothing but separators.
pub fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| SEPARATORS.contains(byte) || b"\"-=`\x1a".contains(byte))
}

/// The text after the comment markers, if `line` is a comment.
pub fn strip_comment_marker(line: &[u8]) -> Option<&[u8]> {
    // A spreadsheet's error value starts as a comment does, but its row must not be dropped.
    const ERROR_VALUES: [&[u8]; 7] =
        [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#NUM!", b"#REF!", b"#NAME?", b"#NULL!"];
    let line = line.trim_ascii_start();
    let marker_count = line.iter().take_while(|byte| b"#%!".contains(byte)).count();
    (marker_count > 0 && !ERROR_VALUES.iter().any(|value| line.starts_with(value)))
        .then(|| &line[marker_count..])
}
