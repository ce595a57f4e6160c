//! Compares phase names.

/// Compares phase names ignoring case and the `PHASE_` prefix: `mvp02` equals `PHASE_MVP02`.
pub(crate) fn is_same_phase(a: &str, b: &str) -> bool {
    normalize_phase_name(a) == normalize_phase_name(b)
}

/// Returns `name` in upper case, without the `PHASE_` prefix.
pub(crate) fn normalize_phase_name(name: &str) -> String {
    let name = name.trim().to_uppercase();
    name.trim_prefix("PHASE_").to_owned()
}
