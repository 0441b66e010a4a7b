//! Numbers as programs and spreadsheets write them.

/// Parses the numbers of one file, which must all use the same decimal mark.
pub struct NumberParser {
    /// The decimal mark of the first number that has one.
    decimal_mark: Option<u8>,
    /// Whether `1,234` can only be a decimal, as it is between semicolons.
    pub comma_is_decimal: bool,
    /// A buffer for the field with a decimal point and an `e` exponent.
    normalised: Vec<u8>,
}

impl NumberParser {
    pub const fn new() -> Self {
        Self { decimal_mark: None, comma_is_decimal: false, normalised: Vec::new() }
    }

    /// The field's value, or why it has none.
    #[inline]
    pub fn parse(&mut self, field: &[u8]) -> Result<f64, &'static str> {
        match fast_float2::parse(field) {
            Ok(value) if self.decimal_mark == Some(b'.') => Ok(value),
            _ => self.parse_variant(field),
        }
    }

    fn parse_variant(&mut self, field: &[u8]) -> Result<f64, &'static str> {
        self.normalised.clear();
        self.normalised.extend(field.iter().map(|&byte| match byte {
            b'D' | b'd' => b'e',
            b',' => b'.',
            other => other,
        }));
        let value = fast_float2::parse(&self.normalised)
            .or_else(|_| parse_typographic_or_fortran(&self.normalised))?;
        let Some(&decimal_mark) = field.iter().find(|byte| matches!(byte, b'.' | b',')) else {
            return Ok(value);
        };
        if self.decimal_mark.is_some_and(|earlier_mark| earlier_mark != decimal_mark) {
            return Err(
                "has another decimal mark than earlier numbers: use one mark, and no thousands separators",
            );
        }
        if decimal_mark == b','
            && self.decimal_mark.is_none()
            && !self.comma_is_decimal
            && may_be_thousands(field)
        {
            return Err(
                "may have a decimal comma or a thousands separator: write it with a decimal point and no separator",
            );
        }
        self.decimal_mark = Some(decimal_mark);
        Ok(value)
    }
}

/// Whether `field` is a number under either decimal mark.
pub fn is_number(field: &[u8]) -> bool {
    NumberParser { comma_is_decimal: true, ..NumberParser::new() }.parse(field).is_ok()
}

/// A number with a typographic minus or space, or Fortran's `1.0-100`, which omits the E before a three-digit exponent.
fn parse_typographic_or_fortran(normalised: &[u8]) -> Result<f64, &'static str> {
    let mut text = String::from_utf8_lossy(normalised).trim().replace('−', "-");
    if text.is_empty() {
        return Err("is empty");
    }
    if let [mantissa @ .., b'0'..=b'9', b'+' | b'-', _, _, _] = text.as_bytes()
        && mantissa.contains(&b'.')
    {
        text.insert(text.len() - 4, 'e');
    }
    text.parse().map_err(|_| "is not a number")
}

fn may_be_thousands(field: &[u8]) -> bool {
    String::from_utf8_lossy(field).trim().trim_start_matches(['+', '-', '−']).split_once(',').is_some_and(
        |(integer_part, fraction_part)| {
            (1..=3).contains(&integer_part.len())
                && !integer_part.starts_with('0')
                && fraction_part.len() == 3
                && fraction_part.bytes().all(|b| b.is_ascii_digit())
        },
    )
}
