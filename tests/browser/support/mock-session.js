// Mock Claude Code session that writes a transcript and invokes the real hooks.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { writeFile } from "./sandbox.js";

/** @import { Project } from "./sandbox.js" */

const STEP_MS = 40_000;

export class MockSession {
  /** @type {object[]} */
  #lines = [];
  #project;
  #timeMs;
  #options;

  /**
   * @param {Project} project
   * @param {{id?: string, title: string, start: string, model?: string, weight?: number}} options
   *   `weight` scales the tokens of each reply
   */
  constructor(project, { id = randomUUID(), model = "claude-opus-5", weight = 1, title, start }) {
    this.id = id;
    this.#project = project;
    this.#timeMs = Date.parse(start);
    this.#options = { model, weight };
    this.#lines.push({ type: "custom-title", customTitle: title, sessionId: id });
  }

  start() {
    this.#runHook("session-start", "SessionStart", { source: "startup" });
  }

  /** @param {string} text */
  addPrompt(text) {
    return this.#addLine("user", { role: "user", content: text });
  }

  /** @param {string} text */
  addAnswer(text) {
    return this.#addAssistantMessage({ type: "text", text });
  }

  /**
   * @param {string} name
   * @param {object} input
   */
  addToolCall(name, input, { failed = false } = {}) {
    const id = `toolu_${randomUUID()}`;
    const result = { type: "tool_result", tool_use_id: id, content: "", is_error: failed };
    this.#addAssistantMessage({ type: "tool_use", id, name, input });
    return this.#addLine("user", { role: "user", content: [result] });
  }

  /**
   * Runs scope-guard's PreToolUse hook for a Write call to `path`.
   * @param {string} path
   */
  attemptWrite(path) {
    const tool_input = { file_path: join(this.#project.root, path), content: "" };
    const call = { tool_name: "Write", tool_input, tool_use_id: randomUUID() };
    this.#runHook("scope-guard", "PreToolUse", call);
    return this;
  }

  /**
   * Modifies `path` between the PreToolUse and PostToolUse hooks of a Bash call.
   * @param {string} command
   * @param {string} path
   */
  writeViaShell(command, path) {
    const call = { tool_name: "Bash", tool_input: { command }, tool_use_id: randomUUID() };
    this.#runHook("scope-guard", "PreToolUse", call);
    this.#project.writeFile(path, "// regenerated\n");
    this.#runHook("scope-guard", "PostToolUse", { ...call, tool_response: {} });
    return this;
  }

  /**
   * @param {string} description
   * @param {string} report
   */
  addSubagent(description, report) {
    const id = `toolu_${randomUUID()}`;
    this.#addAssistantMessage({ type: "tool_use", id, name: "Agent", input: { description } });
    const start = this.#lines.length;
    this.addPrompt(description).addAnswer(report);
    const stem = this.#transcriptPath.replace(/\.jsonl$/, `/subagents/agent-${start}`);
    writeFile(`${stem}.jsonl`, toJsonLines(this.#lines.splice(start)));
    writeFile(`${stem}.meta.json`, JSON.stringify({ description, toolUseId: id }));
    return this;
  }

  endTurn() {
    writeFile(this.#transcriptPath, toJsonLines(this.#lines));
    this.#runHook("transcript-saver", "Stop", { stop_hook_active: false });
    this.#runHook("token-collector", "Stop", { stop_hook_active: false });
    return this;
  }

  get #transcriptPath() {
    const { root, sandbox } = this.#project;
    return join(
      sandbox.configDirectory,
      "projects",
      root.replace(/[^a-z0-9]/gi, "-"),
      `${this.id}.jsonl`,
    );
  }

  /**
   * @param {string} name
   * @param {string} event
   * @param {object} fields
   */
  #runHook(name, event, fields) {
    const common = { session_id: this.id, transcript_path: this.#transcriptPath };
    this.#project.runHook(name, { ...common, hook_event_name: event, ...fields });
  }

  /** @param {object} block */
  #addAssistantMessage(block) {
    const { model, weight } = this.#options;
    const usage = {
      input_tokens: Math.round(400 * weight),
      output_tokens: Math.round(2000 * weight),
      cache_creation_input_tokens: Math.round(8000 * weight),
      cache_read_input_tokens: Math.round(60_000 * weight),
    };
    const id = `msg_${randomUUID()}`;
    return this.#addLine("assistant", { id, role: "assistant", model, content: [block], usage });
  }

  /**
   * @param {string} type
   * @param {object} message
   */
  #addLine(type, message) {
    this.#timeMs += STEP_MS;
    const timestamp = new Date(this.#timeMs).toISOString();
    const context = { sessionId: this.id, cwd: this.#project.root, gitBranch: "main" };
    this.#lines.push({ type, message, timestamp, uuid: randomUUID(), ...context });
    return this;
  }
}

/** @param {object[]} lines */
function toJsonLines(lines) {
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}
