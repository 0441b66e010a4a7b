//! A command's columns, and the headers that `--column` gives them. No name is guessed.

use anyhow::{bail, ensure};

/// A column that a command reads.
#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    /// `None` for a required column.
    pub default: Option<ColumnDefault>,
}

/// What an optional column holds when the table lacks it and has no unread numbers.
#[derive(Clone, Copy)]
pub struct ColumnDefault {
    pub value: f64,
    /// How to accept the default despite unread numbers. It completes an error message.
    pub hint: &'static str,
}

impl Column {
    pub const fn required(name: &'static str) -> Self {
        Self { name, default: None }
    }

    pub const fn optional(name: &'static str, value: f64, hint: &'static str) -> Self {
        Self { name, default: Some(ColumnDefault { value, hint }) }
    }
}

/// The user's own headers for a command's columns.
#[derive(clap::Args)]
pub struct ColumnHeaders {
    /// Read the column NAME from the table's column HEADER; repeat it for several columns
    #[arg(long, value_name = "NAME=HEADER")]
    column: Vec<String>,
}

/// A column and the header under which to look for it.
pub struct Selector {
    pub name: &'static str,
    pub default: Option<ColumnDefault>,
    /// From `--column`.
    header: Option<String>,
}

impl ColumnHeaders {
    /// Divides the flags between a table of `columns` and a profile of `profile_columns`.
    ///
    /// A NAME that both have applies to both, unless `profile.NAME` gives the profile its own header.
    pub fn split_off_profile(&self, columns: &[Column], profile_columns: &[Column]) -> (Self, Self) {
        let get_name = |argument: &str| normalise_name(argument.split('=').next().unwrap_or_default());
        let is_in = |columns: &[Column], argument: &str| {
            columns.iter().any(|column| normalise_name(column.name) == get_name(argument))
        };
        let strip_prefix = |argument: &String| argument.strip_prefix("profile.").map(String::from);
        let overrides: Vec<String> = self.column.iter().filter_map(strip_prefix).collect();
        let mut table = Self { column: Vec::new() };
        let mut profile = Self { column: overrides.clone() };
        for argument in self.column.iter().filter(|argument| strip_prefix(argument).is_none()) {
            let is_in_profile = is_in(profile_columns, argument);
            if is_in_profile && overrides.iter().all(|other| get_name(other) != get_name(argument)) {
                profile.column.push(argument.clone());
            }
            if !is_in_profile || is_in(columns, argument) {
                table.column.push(argument.clone());
            }
        }
        (table, profile)
    }

    /// Applies each `--column` to `columns`. A column that it names is required.
    pub fn build_selectors(&self, columns: &[Column]) -> anyhow::Result<Vec<Selector>> {
        let mut selectors: Vec<_> = columns
            .iter()
            .map(|&Column { name, default }| Selector { name, default, header: None })
            .collect();
        for argument in &self.column {
            let Some((name, header)) =
                argument.split_once('=').filter(|(_, header)| !header.trim().is_empty())
            else {
                bail!("--column takes NAME=HEADER, not `{argument}`");
            };
            let name = normalise_name(name);
            let Some(selector) = selectors.iter_mut().find(|selector| normalise_name(selector.name) == name)
            else {
                let names = quote_names(columns.iter().map(|column| column.name));
                bail!("--column {argument}: NAME must be one of {names}");
            };
            ensure!(selector.header.is_none(), "--column is given twice for `{}`", selector.name);
            selector.header = Some(header.trim().into());
            selector.default = None;
        }
        Ok(selectors)
    }
}

impl Selector {
    pub fn get_header(&self) -> &str {
        self.header.as_deref().unwrap_or(self.name)
    }

    /// The indices of the matching `names`. An exact match of `--column` wins, so `T` and `t` can differ.
    pub fn find_matches(&self, names: &[String]) -> Vec<usize> {
        let is_exact = self.header.as_ref().is_some_and(|header| names.contains(header));
        let header = self.get_header();
        let normalised = normalise_name(header);
        let is_match =
            |name: &str| if is_exact { name == header } else { normalise_name(name) == normalised };
        (0..names.len()).filter(|&index| is_match(&names[index])).collect()
    }
}

/// Lower case, without the spaces, hyphens and underscores that people vary.
fn normalise_name(name: &str) -> String {
    name.to_lowercase().replace(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '\'' | '\u{feff}'), "")
}

/// A list of names for a message.
pub fn quote_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.escape_debug())).collect();
    quoted.join(", ").replace("\\\"", "\"")
}
