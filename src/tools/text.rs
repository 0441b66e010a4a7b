//! Suggestions for misspelled names.

/// "; did you mean `NAME`?" for the closest of `candidates`, or nothing if none is close.
pub fn suggest_name<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&word, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((similarity, name)) if similarity > 0.75 => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}
