//! Small owner-only JSON files that carry a format version: `{"version": 1, "data": ...}`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::files::{self, FileLock, UnreadableFile};

pub(crate) const MAX_BYTES: u64 = 64 << 20;

pub(crate) trait StoredState: Default + Serialize + DeserializeOwned {
    const VERSION: u32;
    /// Whether a corrupt file is treated as empty and renamed to `NAME.damaged` by the next write.
    /// Otherwise it is reported and left unchanged.
    const IS_DISPOSABLE: bool;
}

#[derive(Serialize, Deserialize)]
struct VersionedEnvelope<T> {
    version: u32,
    data: T,
}

/// Returns the value stored at `path`, or the default if nothing is stored.
pub(crate) fn load_state<T: StoredState>(path: &Path) -> Result<T> {
    Ok(load_unless_corrupt(path)?.unwrap_or_default())
}

/// Loads the value at `path`. Returns `None` if the file is corrupt and disposable.
fn load_unless_corrupt<T: StoredState>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::read_bytes(path, MAX_BYTES)? else {
        return Ok(Some(T::default()));
    };
    let error_context = || UnreadableFile(path.to_owned());
    let envelope = serde_json::from_slice::<VersionedEnvelope<&RawValue>>(&bytes);
    if let Ok(envelope) = &envelope {
        check_version(envelope.version, T::VERSION).with_context(error_context)?;
    }
    match envelope.and_then(|envelope| serde_json::from_str(envelope.data.get())) {
        Ok(value) => Ok(Some(value)),
        Err(_) if T::IS_DISPOSABLE => Ok(None),
        Err(error) => Err(
            build_corruption_error(&String::from_utf8_lossy(&bytes), &error)
                .context(error_context()),
        ),
    }
}

/// Returns the values of the readable files in `paths`, and an error message for each other file.
pub(crate) fn load_states<T: StoredState>(
    paths: impl Iterator<Item: AsRef<Path>>,
) -> (Vec<T>, Vec<String>) {
    let mut values = Vec::new();
    let mut errors = Vec::new();
    for path in paths {
        match load_state(path.as_ref()) {
            Ok(value) => values.push(value),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    (values, errors)
}

/// Modifies the stored value under a lock. Nothing is written if `modify` fails or changes nothing.
pub(crate) fn update_state<T: StoredState, R>(
    path: &Path,
    modify: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let _lock = FileLock::acquire(&path.with_added_extension("lock"))?;
    let stored_value = load_unless_corrupt(path)?;
    let is_corrupt = stored_value.is_none();
    let mut value = stored_value.unwrap_or_default();
    let before = serialize_envelope(&value)?;
    let result = modify(&mut value)?;
    let after = serialize_envelope(&value)?;
    if after != before {
        if is_corrupt {
            std::fs::rename(path, path.with_added_extension("damaged"))
                .with_context(|| format!("cannot rename the corrupt file {}", path.display()))?;
        }
        files::write_private_atomic(path, &after)?;
    }
    Ok(result)
}

/// Reads a file of the same format that the user commits. Returns `None` if it does not exist.
pub(crate) fn read_shared_file<T: DeserializeOwned>(
    path: &Path,
    version: u32,
) -> Result<Option<T>> {
    let envelope = read_versioned_json::<VersionedEnvelope<T>>(path, MAX_BYTES, version)?;
    Ok(envelope.map(|envelope| envelope.data))
}

/// Reads a user-editable JSON object. Fails if its `version` is newer than `supported_version`.
pub(crate) fn read_versioned_json<T: DeserializeOwned>(
    path: &Path,
    max_bytes: u64,
    supported_version: u32,
) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct VersionHeader {
        version: u32,
    }
    let check_and_parse = |text: String| {
        check_version(
            parse_json::<VersionHeader>(&text)?.version,
            supported_version,
        )?;
        parse_json(&text)
    };
    let parsed = files::read_text(path, max_bytes)?
        .map(check_and_parse)
        .transpose();
    parsed.with_context(|| UnreadableFile(path.to_owned()))
}

/// Parses the JSON `text` of a stored file. An error includes a recovery hint.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| build_corruption_error(text, &error))
}

fn build_corruption_error(text: &str, error: &serde_json::Error) -> anyhow::Error {
    files::ensure_no_conflict_markers(text)
        .err()
        .unwrap_or_else(|| {
            anyhow!(
                "the file is damaged ({error}); repair or restore it, or delete it to start afresh"
            )
        })
}

/// Serializes `data` in the format that [`read_shared_file`] reads.
pub(crate) fn serialize_shared_file(data: &impl Serialize, version: u32) -> Result<String> {
    to_pretty_json(&VersionedEnvelope { version, data })
}

/// Serializes `value` as indented JSON with a trailing newline.
pub(crate) fn to_pretty_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// Fails if `actual_version` is newer than `supported_version`.
pub(crate) fn check_version(actual_version: u32, supported_version: u32) -> Result<()> {
    ensure!(
        actual_version <= supported_version,
        "the data has format version {actual_version}, and this vibe-hooks knows only {supported_version}; upgrade vibe-hooks"
    );
    Ok(())
}

fn serialize_envelope<T: StoredState>(data: &T) -> serde_json::Result<Vec<u8>> {
    let version = T::VERSION;
    serde_json::to_vec(&VersionedEnvelope { version, data })
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;

    #[derive(Default, Serialize, Deserialize)]
    struct Counter(u32);

    impl StoredState for Counter {
        const VERSION: u32 = 1;
        const IS_DISPOSABLE: bool = true;
    }

    fn increment_counter(path: &Path) -> Result<()> {
        update_state(path, |counter: &mut Counter| {
            counter.0 += 1;
            Ok(())
        })
    }

    #[test]
    fn applies_all_concurrent_updates() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("new/counter.json");
        thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| increment_counter(&path).unwrap());
            }
        });
        assert_eq!(load_state::<Counter>(&path).unwrap().0, 16);
    }

    #[test]
    fn renames_corrupt_disposable_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("c.json");
        fs::write(&path, "junk").unwrap();
        increment_counter(&path).unwrap();
        assert_eq!(load_state::<Counter>(&path).unwrap().0, 1);
        let backup = fs::read(directory.path().join("c.json.damaged"));
        assert_eq!(backup.unwrap(), b"junk");
    }

    #[test]
    fn includes_recovery_hint_in_corruption_error() {
        for (text, hint) in [
            ("junk", "delete it to start afresh"),
            (
                "{\n<<<<<<< HEAD\n=======\n>>>>>>> x\n}",
                "line 2 has a git conflict",
            ),
        ] {
            let error = parse_json::<u32>(text).unwrap_err().to_string();
            assert!(error.contains(hint), "{error}");
        }
    }

    #[test]
    fn rejects_newer_format_without_overwriting() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("c.json");
        let newer = r#"{"version":2,"data":"x"}"#;
        fs::write(&path, newer).unwrap();
        let error = increment_counter(&path).unwrap_err();
        assert!(format!("{error:#}").contains("upgrade vibe-hooks"));
        assert_eq!(fs::read_to_string(&path).unwrap(), newer);
    }
}
