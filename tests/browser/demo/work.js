// Fixture with a split and real `vibe-hooks work` runs that use shell commands as mock agents.

import { join } from "node:path";
import { writeFile } from "../support/sandbox.js";

/** @import { Project } from "../support/sandbox.js" */

const CONFIG = `
[agents.profiles.good]
command = ["sh", "-c", "echo x > $0.txt; echo Wrote it.", "{task_id}"]
[agents.profiles.bad]
command = ["touch", "bad"]
[agents.profiles.slow]
command = ["sleep", "600"]
[checks]
commands = ["test ! -e bad || { echo '<img src=x> expiry FAILED'; exit 1; }"]
[work]
backoff = 0.01
`;

/**
 * Leaves `passed` and `failed` in review, `docs` done, `slow` running, and a split open.
 * @param {Project} project
 */
export function addWork(project) {
  const { sandbox, root } = project;
  writeFile(join(sandbox.configDirectory, "vibe-hooks/config.toml"), CONFIG);
  project.writeRecord("tasks", { id: "docs", title: "Describe expiry", category: "docs" });
  project.writeRecord("tasks", { id: "passed", title: "Add rate limits", category: "backend" });
  project.writeRecord("tasks", { id: "failed", title: "Expire sessions", category: "backend" });
  project.writeRecord("tasks", { id: "slow", title: "Index the catalogue", category: "backend" });
  project.commitAll("Plan the work");
  project.runCli("trust");

  project.runCli("work", "--agent", "good", "--task", "docs");
  project.runCli("work", "--agent", "good", "--task", "passed");
  try {
    project.runCli("work", "--agent", "bad", "--task", "failed");
  } catch (error) {
    if (/** @type {{status?: number}} */ (error).status !== 1) throw error;
  }
  const children = ["--child", "api=src/api/,tests/api/", "--child", "ui=web/"];
  project.runCli("split", "init", "Add login with tokens", ...children);
  sandbox.spawnCli(root, ["work", "--agent", "slow", "--task", "slow"]);
}
