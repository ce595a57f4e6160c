// Temporary home directory for the built executables, which inherit only PATH and TZ.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const REPOSITORY = resolve(import.meta.dirname, "../../..");
const TARGET_DIRECTORY = resolve(REPOSITORY, process.env.CARGO_TARGET_DIR ?? "target");
const EXECUTABLE = resolve(
  REPOSITORY,
  process.env.VIBE_HOOKS_BIN ?? join(TARGET_DIRECTORY, "debug/vibe-hooks"),
);
const GIT_CONFIG = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n";

export class Sandbox {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "vibe-hooks-")));
  configDirectory = join(this.root, ".claude");
  /** @type {Record<string, string>} */
  env = {
    HOME: this.root,
    CLAUDE_CONFIG_DIR: this.configDirectory,
    PATH: process.env.PATH ?? "",
    ...(process.env.TZ && { TZ: process.env.TZ }),
  };
  /** @type {(() => Promise<void>)[]} */
  #stopCallbacks = [];

  constructor() {
    if (!fs.existsSync(EXECUTABLE)) {
      throw new Error(`${EXECUTABLE} is missing; run \`cargo build\` or set VIBE_HOOKS_BIN`);
    }
    writeFile(join(this.root, ".gitconfig"), GIT_CONFIG);
  }

  /** @param {string} name */
  createProject(name) {
    const project = new Project(this, join(this.root, name));
    fs.mkdirSync(join(project.root, ".vibe-hooks"), { recursive: true });
    project.runGit("init", "--quiet");
    return project;
  }

  /**
   * Starts a board on a free port, or on `port`.
   * @param {string} cwd
   */
  async startServer(cwd, port = "0") {
    const { child: server, stop } = this.spawnCli(cwd, ["board", "--no-open", "--port", port]);
    let stderr = "";
    server.stderr.on("data", (text) => {
      stderr += text;
    });
    for await (const line of createInterface(server.stdout)) return { url: new URL(line), stop };
    throw new Error(`the board did not start: ${stderr}`);
  }

  /**
   * Spawns `vibe-hooks`, which runs until `stop` is called or the sandbox is removed.
   * @param {string} cwd
   * @param {string[]} args
   */
  spawnCli(cwd, args) {
    const child = spawn(EXECUTABLE, args, { cwd, env: this.env });
    const exited = once(child, "exit");
    const stop = async () => {
      child.kill();
      await exited;
    };
    this.#stopCallbacks.push(stop);
    return { child, stop };
  }

  async remove() {
    for (const stop of this.#stopCallbacks) await stop();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export class Project {
  /**
   * @param {Sandbox} sandbox
   * @param {string} root
   */
  constructor(sandbox, root) {
    this.sandbox = sandbox;
    this.root = root;
  }

  /** @param {...string} args */
  runCli(...args) {
    return this.runProgram(EXECUTABLE, args);
  }

  /**
   * Runs `vibe-hooks` with `--json`.
   * @param {...string} args
   * @returns {any}
   */
  runCliJson(...args) {
    return JSON.parse(this.runCli(...args, "--json"));
  }

  /**
   * Returns the stored task with `id`.
   * @param {string} id
   */
  getTask(id) {
    return this.runCliJson("task", "show", id);
  }

  /** @param {...string} args */
  runGit(...args) {
    return this.runProgram("git", args).trim();
  }

  /**
   * Runs the hook executable `name` with `payload` on stdin.
   * @param {string} name
   * @param {object} payload
   */
  runHook(name, payload) {
    const input = JSON.stringify({ cwd: this.root, ...payload });
    return this.runProgram(join(dirname(EXECUTABLE), name), [], { input });
  }

  /**
   * @param {string} program
   * @param {string[]} args
   * @param {{input?: string, env?: Record<string, string>}} [options]
   */
  runProgram(program, args, { input, env } = {}) {
    const options = { cwd: this.root, env: { ...this.sandbox.env, ...env }, input };
    return execFileSync(program, args, { ...options, encoding: "utf8", stdio: "pipe" });
  }

  /**
   * @param {string} session
   * @param {...string} args
   */
  runCliInSession(session, ...args) {
    const env = { CLAUDE_CODE_SESSION_ID: session, CLAUDE_PID: String(process.pid) };
    return this.runProgram(EXECUTABLE, args, { env });
  }

  /**
   * @param {string} path
   * @param {string} text
   */
  writeFile(path, text) {
    writeFile(join(this.root, path), text);
  }

  /**
   * Writes a task or note file directly, bypassing the CLI.
   * @param {string} directory such as `tasks` or `archive/2027-01`
   * @param {{id: string, body?: string} & Record<string, unknown>} record
   */
  writeRecord(directory, { body = "", ...fields }) {
    const entries = Object.entries({ version: 1, ...fields }).filter(
      ([, value]) => value !== undefined,
    );
    const frontMatter = entries
      .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
      .join("");
    this.writeFile(
      `.vibe-hooks/${directory}/${fields.id}.md`,
      `---\n${frontMatter}---\n\n${body}\n`,
    );
  }

  /** @param {string} subject */
  commitAll(subject) {
    this.runGit("add", "--all");
    this.runGit("commit", "--quiet", "--allow-empty", "--message", subject);
    return this.runGit("rev-parse", "HEAD");
  }
}

/**
 * @param {string} path
 * @param {string} text
 */
export function writeFile(path, text) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}
