//! Recognizes a project's test files by their paths.

const DOCUMENT_EXTENSIONS: &[&str] = &["html", "json", "md", "pdf", "rst", "txt", "yaml", "yml"];
const TEST_DIRECTORIES: &[&str] = &["test", "tests", "spec", "__tests__"];
const TEST_SUFFIXES: &[&str] = &["_test", "_spec", ".test", ".spec"];

/// Returns `true` if `path`, which is relative to the project's root, is the source of a test by
/// the conventions of the common languages.
pub(crate) fn is_test_file(path: &str) -> bool {
    let (directories, name) = path.rsplit_once('/').unwrap_or(("", path));
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    if path.starts_with('.') || stem.is_empty() || DOCUMENT_EXTENSIONS.contains(&extension) {
        return false;
    }
    let is_test_directory = |directory| TEST_DIRECTORIES.contains(&directory);
    directories.split('/').any(is_test_directory)
        || stem.starts_with("test_")
        || TEST_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix))
}
