// Saves edits to a task or note with optimistic concurrency control.

import { ApiError, sendRequest } from "./api.js";
import { showConfirmation } from "./dialog.js";
import { h } from "./dom.js";
import { toSentenceCase } from "./format.js";

/** @import { Conflict } from "./types.js" */

/**
 * Sends the changed `fields` with their `original` values for a three-way merge on the server. On a
 * conflict, asks the user which version to keep and retries.
 * @param {string} path
 * @param {Record<string, unknown>} original the record as it was when editing began
 * @param {Record<string, unknown>} fields
 * @returns {Promise<any>} the saved record, or undefined if no field changed
 */
export async function saveFields(path, original, fields) {
  const getOriginalValue = (/** @type {string} */ name) =>
    original[name] ?? (Array.isArray(fields[name]) ? [] : null);
  const changedNames = Object.keys(fields).filter(
    (name) => JSON.stringify(fields[name] ?? "") !== JSON.stringify(getOriginalValue(name) ?? ""),
  );
  if (changedNames.length === 0) return undefined;
  const changes = Object.fromEntries(changedNames.map((name) => [name, fields[name]]));
  try {
    return await sendRequest("PATCH", path, {
      ...changes,
      base: Object.fromEntries(changedNames.map((name) => [name, getOriginalValue(name)])),
    });
  } catch (error) {
    if (!(error instanceof ApiError) || error.conflicts.length === 0) throw error;
    const usesMine = await askConflictResolution(error.conflicts);
    if (usesMine === undefined) throw error;
    const theirs = Object.fromEntries(
      error.conflicts.map((conflict) => [conflict.field, conflict.theirs]),
    );
    return saveFields(
      path,
      { ...original, ...theirs },
      usesMine ? changes : { ...changes, ...theirs },
    );
  }
}

/** @param {Conflict[]} conflicts */
function askConflictResolution(conflicts) {
  /** @type {(label: string, value: unknown) => HTMLElement} */
  const renderSide = (label, value) =>
    h("div", "field half", h("span", "", label), h("pre", "", String(value ?? "") || "(empty)"));
  return showConfirmation(
    {
      title: "This changed while you were editing",
      confirmLabel: "Use mine",
      cancelLabel: "Keep theirs",
    },
    h(
      "p",
      "muted",
      "Nothing has been saved yet. Choose a version; your other changes are saved either way.",
    ),
    conflicts.flatMap(({ field, yours, theirs }) => [
      renderSide(`${toSentenceCase(field)}: theirs`, theirs),
      renderSide(`${toSentenceCase(field)}: mine`, yours),
    ]),
  );
}
