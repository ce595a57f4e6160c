// API response types (see docs/api.md). Only the type checker reads this file.

/**
 * @typedef {"backlog" | "todo" | "in_progress" | "review" | "done"} Status
 * @typedef {"low" | "medium" | "high" | "critical"} Priority
 * @typedef {{key: string, name: string, root: string, current: boolean}} Project
 * @typedef {{id: string, title: string, status: Status}} TaskSummary
 * @typedef {{kind: "task" | "note", id: string, title: string, through: string}} Link
 * @typedef {({kind: "task"} & TaskSummary) | {kind: "phase" | "event", name: string}
 *   | {kind: "date", date: string} | {kind: "unreadable", path: string}} Blocker
 */

/**
 * @typedef {object} Card
 * @property {string} id
 * @property {string} title
 * @property {Status} status
 * @property {Priority} priority
 * @property {string} revision
 * @property {string | null} [category]
 * @property {string | null} [phase]
 * @property {string[]} [tags]
 * @property {string | null} [due]
 * @property {string | null} [assigned_to]
 * @property {string[]} [depends_on]
 * @property {Blocker[]} [blocked_by]
 * @property {boolean} [archived]
 * @property {"session" | "person" | null} [held_by]
 * @property {string | null} [session]
 * @property {number | null} [estimated_hours]
 * @property {number | null} [lines_added]
 * @property {number | null} [lines_removed]
 * @property {number | null} [tokens]
 * @property {number | null} [cost_usd]
 * @property {number} [review_open]
 * @property {number} [review_total]
 * @property {string | null} [created_at]
 * @property {string | null} [updated_at]
 * @property {string | null} [completed_at]
 */

/**
 * @typedef {object} TaskDetailFields
 * @property {string} path
 * @property {string} description
 * @property {string} report
 * @property {{description: string, report: string, sections: string}} html
 * @property {string[]} files
 * @property {string[]} files_changed
 * @property {string[]} related
 * @property {string[]} notes
 * @property {string[]} sessions
 * @property {string[]} waits_for
 * @property {string | null} waits_until
 * @property {string | null} waits_for_phase
 * @property {string | null} created_by
 * @property {number | null} actual_hours
 * @property {{text: string, resolved: boolean}[]} review_items
 * @property {Link[]} links
 * @property {Link[]} linked_from
 * @property {{id: string, subject: string | null}[]} commit_log
 *
 * @typedef {Card & TaskDetailFields} TaskDetail
 */

/**
 * @typedef {object} Note
 * @property {string} id
 * @property {string} title
 * @property {string} kind
 * @property {string} text
 * @property {string} why
 * @property {string} revisit
 * @property {string | null} phase
 * @property {string[]} tags
 * @property {string[]} files
 * @property {string[]} sessions
 * @property {string[]} superseded_by
 * @property {string | null} created_by
 * @property {string | null} created_at
 *
 * @typedef {Note & {html: Record<"text" | "why" | "revisit" | "sections", string>, links: Link[], linked_from: Link[]}} NoteDetail
 */

/**
 * @typedef {object} Phase
 * @property {string | null} phase
 * @property {string | null} scope
 * @property {string | null} file
 * @property {boolean} paused
 * @property {{text: string, check: string | null, done: boolean}[]} done_when
 * @property {TaskSummary[]} open_tasks
 * @property {number} done_tasks
 * @property {Lock[]} locks
 * @property {{path: string, until: string}[]} lifted
 * @property {{path: string, text: string}[]} breaches
 * @property {string[]} warnings
 *
 * @typedef {object} Lock
 * @property {string} text
 * @property {number} line
 * @property {"refuse" | "ask"} effect
 * @property {"locks_files" | "no_file_yet" | "matches_no_file" | "names_no_path"} status
 * @property {number} file_count
 * @property {string[]} files
 *
 * @typedef {object} Decision
 * @property {string} id
 * @property {string} time
 * @property {string} source
 * @property {"refused" | "asked" | "held" | "told" | "changed"} outcome
 * @property {string | null} session
 * @property {string} subject
 * @property {string} message
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} title
 * @property {string | null} started
 * @property {string | null} updated
 * @property {string | null} branch
 * @property {string[]} tasks
 * @property {string[]} commits
 * @property {number | null} [cost_usd]
 *
 * @typedef {{kind: "tool", name: string, gist: string, failed: boolean}} ToolCall
 * @typedef {{time: string | null} & (ToolCall | {kind: "prompt" | "answer", text: string, html: string}
 *   | {kind: "compaction"} | {kind: "subagent", description: string, entries: TranscriptEntry[]})} TranscriptEntry
 * @typedef {Session & {entries: TranscriptEntry[], damaged_lines: number, linked_from: Link[]}} Conversation
 */

/**
 * @typedef {object} TokenCounts
 * @property {number} input_tokens
 * @property {number} output_tokens
 * @property {number} cache_creation_input_tokens
 * @property {number} cache_read_input_tokens
 * @property {number} unpriced_tokens
 * @property {number | null} cost_usd
 *
 * @typedef {{rows: (TokenCounts & {key: string, title?: string})[], totals: TokenCounts}} Usage
 */

/**
 * @typedef {"approve" | "reject" | "retry" | "cancel"} JobAction
 * @typedef {{task_id: string | null, title: string, state: string, branch: string | null, actions: JobAction[],
 *   split?: string}} Job
 * @typedef {Job & {worker: string | null, agent: string | null, attempts: number, updated_at: string | null,
 *   cost_usd: number | null, reason: string | null, log: string | null, summary: string | null}} Run
 * @typedef {Job & {blockers: string[], children: (Job & {claims: string[], files_changed: number | null})[]}} Split
 * @typedef {{runs: Run[], splits: Split[], warnings: string[]}} Runtime
 */

/**
 * @typedef {{name: string, type: string, pk: boolean, fk: string | null, nullable: boolean, unique: boolean,
 *   default: string | null}} Column
 * @typedef {{name: string, source_file: string, columns: Column[],
 *   indexes: {name: string | null, columns: string[], unique: boolean}[]}} Table
 * @typedef {{from_table: string, from_column: string, to_table: string, to_column: string}} Relationship
 * @typedef {{tables: Table[], relationships: Relationship[], files: {path: string}[], warnings: string[]}} Schema
 */

/**
 * @typedef {{kind: "task" | "archive" | "note" | "doc" | "commit" | "session", id: string | null,
 *   locator: string, title: string, snippet: string}} SearchHit
 * @typedef {{field: string, yours: unknown, theirs: unknown}} Conflict
 */

export {};
