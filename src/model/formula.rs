//! The apostrophe that keeps a spreadsheet from running a cell of a CSV file as a formula.

/// Text that already starts with apostrophes gets one more, so that reading undoes writing exactly.
pub fn needs_apostrophe(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_unseen = |letter: char| {
        letter.is_whitespace()
            || letter.is_control()
            || matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    let is_negative_number = text.strip_prefix('-').is_some_and(|size| {
        size.starts_with(|letter: char| letter.is_ascii_digit()) && size.parse::<f64>().is_ok()
    });
    let could_be_formula = text.starts_with(['\t', '\r'])
        || text.trim_start_matches(is_unseen).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    could_be_formula && !is_negative_number
}
