//! Moves a task to a position in a column of the board.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Task, TaskChangeResult, TaskEdit, TaskId, TaskStatus, TaskStore, view};
use crate::memory::records::RecordError;

/// The position gap at either end of a column, and between tasks that had to be shifted.
const END_GAP: i64 = 1024;
const SHIFT_GAP: i64 = 32;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MoveRequest {
    pub status: TaskStatus,
    /// The task to insert above. If it is absent or not in that column, the moved task goes last.
    pub before: Option<TaskId>,
    /// The column in which the caller saw the task. If the task is no longer there, the move fails
    /// with [`RecordError::StaleRevision`].
    #[serde(rename = "from")]
    pub expected_status: Option<TaskStatus>,
    #[serde(default)]
    pub take_over: bool,
}

/// The position of the inserted task, and the column index and new position of each shifted task.
type Insertion = (i64, Vec<(usize, i64)>);

impl TaskStore<'_> {
    /// Moves a task and shifts as few of its new neighbors as necessary, as one undo step.
    pub(crate) fn move_task(
        &self,
        reference: &str,
        request: &MoveRequest,
    ) -> Result<TaskChangeResult> {
        self.modify_task(|transaction| {
            let task = transaction.record_set.find_record(reference)?;
            let is_expected_status = request
                .expected_status
                .is_none_or(|expected| expected == task.status);
            ensure!(
                is_expected_status || task.status == request.status,
                RecordError::StaleRevision {
                    path: task.path.clone()
                }
            );

            // Done tasks are ordered by completion time.
            let records = transaction
                .record_set
                .records()
                .iter()
                .map(|record| &record.fields);
            let mut column: Vec<&Task> = records
                .filter(|other| other.status == request.status && !other.is_done())
                .collect();
            column.sort_by_cached_key(|other| view::get_sort_key(other));
            let previous_index = column.iter().position(|other| other.id == task.id);
            column.retain(|other| other.id != task.id);
            let before_index = column
                .iter()
                .position(|other| Some(&other.id) == request.before.as_ref());
            let index = before_index.unwrap_or(column.len());
            let positions: Vec<_> = column
                .iter()
                .map(|other| other.position.unwrap_or(0))
                .collect();
            let insertion = if previous_index == Some(index) {
                None
            } else {
                plan_insertion(&positions, index)
            };
            let (position, shifts) = insertion.unzip();

            let edit = TaskEdit {
                status: Some(request.status)
                    .filter(|status| *status != task.status || request.take_over),
                position,
                take_over: request.take_over,
                ..TaskEdit::default()
            };
            let (verb, task) = transaction.edit_task(reference, &edit)?;
            for (index, position) in shifts.unwrap_or_default() {
                if transaction
                    .displaced
                    .as_ref()
                    .is_none_or(|paused| paused.id != column[index].id)
                {
                    let mut document = transaction.open_task(&column[index].id)?;
                    document.record.position = Some(position);
                    transaction
                        .record_transaction
                        .save_record(&mut document, transaction.record_set)?;
                }
            }
            Ok((verb, task))
        })
    }
}

/// Plans an insertion at `index` of the ascending `positions`. Returns `None` for an empty column.
fn plan_insertion(positions: &[i64], index: usize) -> Option<Insertion> {
    let above = index.checked_sub(1).map(|previous| positions[previous]);
    let (above, below) = match (above, positions.get(index).copied()) {
        (None, None) => return None,
        (None, Some(first)) => return Some((first.saturating_sub(END_GAP), Vec::new())),
        (Some(last), None) => return Some((last.saturating_add(END_GAP), Vec::new())),
        (Some(above), Some(below)) if above.abs_diff(below) > 1 => {
            return Some((above.midpoint(below), Vec::new()));
        }
        (Some(above), Some(below)) => (above, below),
    };
    let upwards = shift_neighbors(positions, (0..index).rev(), below, -SHIFT_GAP);
    let downwards = shift_neighbors(positions, index..positions.len(), above, SHIFT_GAP);
    [upwards, downwards]
        .into_iter()
        .min_by_key(|insertion| insertion.1.len())
}

/// Positions the inserted task one `step` from `edge`, and shifts each neighbor that would be out
/// of order.
fn shift_neighbors(
    positions: &[i64],
    neighbors: impl Iterator<Item = usize>,
    edge: i64,
    step: i64,
) -> Insertion {
    let inserted = edge.saturating_add(step);
    let mut last = inserted;
    let mut shifts = Vec::new();
    for index in neighbors {
        if positions[index].cmp(&last) == step.cmp(&0) {
            break;
        }
        last = last.saturating_add(step);
        shifts.push((index, last));
    }
    (inserted, shifts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn inserts_at_unique_position_preserving_order(
            mut positions in prop::collection::vec(prop_oneof![-2..2_i64, -99..99_i64], 1..20),
            selector: prop::sample::Index,
        ) {
            positions.sort_unstable();
            let index = selector.index(positions.len() + 1);
            let (inserted, shifts) = plan_insertion(&positions, index).unwrap();
            for (shifted_index, position) in shifts {
                positions[shifted_index] = position;
            }
            prop_assert!(positions.is_sorted());
            prop_assert!(positions[..index].iter().all(|position| *position < inserted));
            prop_assert!(positions[index..].iter().all(|position| *position > inserted));
        }
    }
}
