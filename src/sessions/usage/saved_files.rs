//! Records the usage of saved sessions, which may come from another machine.

use std::io::{BufReader, Read};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::backfill::backfill_sessions;
use super::batch_builder::BatchBuilder;
use super::calendar::to_unix_millis;
use super::collect::BUFFER_BYTES;
use super::ledger;
use crate::claude::SessionId;
use crate::claude::usage::{UsageFile, UsageScanner};
use crate::project::Project;
use crate::util::files::UnreadableFile;

/// Records the usage in one complete file of a saved session, such as one from another machine.
/// `file` is its name. Replies that are already in the ledger are skipped.
pub fn record_saved_file(
    project: &Project,
    session: &SessionId,
    file: &Path,
    bytes: impl Read,
) -> Result<()> {
    if !UsageFile::may_contain_usage(file) {
        return Ok(());
    }
    let mut builder = BatchBuilder::default();
    let mut input = BufReader::with_capacity(BUFFER_BYTES as usize, bytes);
    UsageScanner::new(session.as_str(), file, to_unix_millis(SystemTime::now()))
        .scan_input(&mut input, &mut |record| builder.add_record(record))
        .with_context(|| UnreadableFile(file.to_owned()))?;
    let config_directory = project.config_directory();
    builder.remove_recorded(config_directory, session)?;
    if !builder.is_empty() {
        // Usage in this machine's own transcripts must not be attributed to another machine.
        backfill_sessions(config_directory, std::slice::from_ref(session))?;
        builder.remove_recorded(config_directory, session)?;
    }
    if !builder.is_empty() {
        let batch = builder.into_pulled_batch(project)?;
        ledger::append_batch(&ledger::get_ledger_path(config_directory, session), &batch)?;
    }
    Ok(())
}
