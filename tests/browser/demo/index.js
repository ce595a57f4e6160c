// Demo fixture: one month of history for a small web shop, used by tests and screenshots.

import { appendFileSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { MockSession } from "../support/mock-session.js";
import { HOUR_MS, getTimestampDaysAgo } from "../support/time.js";
import { FILES, PHASE, PREVIOUS_PHASE } from "./files.js";
import { DONE_TASKS, NOTES, OPEN_TASKS, PHASE_BEGAN_DAYS_AGO } from "./records.js";

/** @import { Project, Sandbox } from "../support/sandbox.js" */

const TOTALS_SESSION = "5b1e0c7a-3f42-4d9b-8a16-c0de2f6a91d4";

/**
 * Creates and returns the `shop` project. Also creates an empty project for a second tab.
 * @param {Sandbox} sandbox
 */
export function buildDemo(sandbox) {
  const project = sandbox.createProject("shop");
  for (const [path, text] of Object.entries(FILES)) project.writeFile(path, text);
  const commit = project.commitAll("Round tax once per order");

  const [previousTasks, currentTasks] = ["PHASE_MVP01", "PHASE_MVP02"].map((phase) =>
    DONE_TASKS.filter((task) => task.phase === phase).toReversed(),
  );
  beginPhase(project, PREVIOUS_PHASE, 30);
  for (const task of previousTasks) {
    addDoneTask(project, task, `archive/${task.completed_at.slice(0, 7)}`);
  }
  beginPhase(project, PHASE, PHASE_BEGAN_DAYS_AGO);
  for (const task of currentTasks) addDoneTask(project, task, "tasks");

  OPEN_TASKS.forEach((task, position) => {
    const phase = task.status === "backlog" ? undefined : "PHASE_MVP02";
    const links = task.id === "t8dk4wn" && { commits: [commit], sessions: [TOTALS_SESSION] };
    project.writeRecord("tasks", {
      ...task,
      ...links,
      phase,
      position,
      created_at: getTimestampDaysAgo(4),
    });
  });
  for (const note of NOTES) project.writeRecord("notes", note);
  project.commitAll("Plan the checkout");
  addTotalsSession(project);

  new MockSession(sandbox.createProject("website"), {
    title: "First",
    start: getTimestampDaysAgo(0),
  }).start();
  return project;
}

/**
 * @param {Project} project
 * @param {string} text
 * @param {number} daysAgo
 */
function beginPhase(project, text, daysAgo) {
  const time = new Date(getTimestampDaysAgo(daysAgo));
  project.writeFile("CURRENT_PHASE.md", text);
  utimesSync(join(project.root, "CURRENT_PHASE.md"), time, time);
}

/**
 * Writes a done `task`, its session, and the assignment that attributes the session's tokens to it.
 * @param {Project} project
 * @param {(typeof DONE_TASKS)[number]} task
 * @param {string} directory
 */
function addDoneTask(project, task, directory) {
  const { id, title, phase, completed_at: until, lines_added: lines } = task;
  const from = new Date(Date.parse(until) - HOUR_MS).toISOString();
  const model = lines > 150 ? "claude-opus-5" : "claude-sonnet-5";
  const session = new MockSession(project, { title, start: from, model, weight: lines / 31 });
  project.writeRecord(directory, { ...task, sessions: [session.id] });

  const stateDirectory = join(project.root, ".git/vibe-hooks/state");
  const assignment = {
    task: id,
    title,
    phase,
    session: session.id,
    tree: project.root,
    from,
    until,
  };
  mkdirSync(stateDirectory, { recursive: true, mode: 0o700 });
  appendFileSync(
    join(stateDirectory, "holds.jsonl"),
    `${JSON.stringify({ version: 1, hold: assignment })}\n`,
  );

  session
    .addPrompt(`Take task ${id}.`)
    .addToolCall("Bash", { command: `vibe-hooks task start ${id}` })
    .addToolCall("Bash", { command: "npm test" })
    .addAnswer("Done, and the tests pass.")
    .endTurn();
}

/** @param {Project} project */
function addTotalsSession(project) {
  const title = "Tax and shipping in the cart's total";
  new MockSession(project, {
    id: TOTALS_SESSION,
    title,
    start: getTimestampDaysAgo(0.01),
    weight: 2,
  })
    .addPrompt("The cart's total is a cent off the invoice. Find out why, and add shipping too.")
    .addAnswer("I'll start with how both of them round.")
    .addToolCall("Read", { file_path: "src/cart/totals.ts" })
    .addToolCall("Grep", { pattern: "Math.round" })
    .addToolCall("Edit", { file_path: "src/billing/invoice.ts" }, { failed: true })
    .attemptWrite("src/billing/invoice.ts")
    .addAnswer(
      "The cart rounds tax **per line** and the invoice **per order**. Billing is locked in this " +
        "phase, so I'll change the cart to match:\n\n" +
        "```ts\nconst tax = Math.round(subtotal * rate);\nreturn { subtotal, tax, shipping };\n```",
    )
    .addToolCall("Edit", { file_path: "src/cart/totals.ts" })
    .addToolCall("Bash", { command: "npm test -- totals" })
    .addSubagent("Find other callers of totals()", "Only the cart drawer calls it.")
    .addPrompt("Good. Is there anything that I should check?")
    .addAnswer(
      "Two things, both on the task:\n\n1. Orders that ship abroad\n2. How the total is read out",
    )
    .attemptWrite("db/migrations/002_orders.sql")
    .writeViaShell("npm run generate", "src/admin/orders.ts")
    .endTurn();
  project.runCliInSession(TOTALS_SESSION, "task", "start", "p9cw3ra");
}
