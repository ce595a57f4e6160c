// Empty, error and warning states.

import { rmSync } from "node:fs";
import { expect, test } from "../support/test.js";

test("shows a hint in each view of an empty project", async ({ board, page }) => {
  await board.open();
  for (const [view, expectedHint] of Object.entries({
    List: "vibe-hooks task add",
    Graph: "--depends-on",
    Board: "vibe-hooks task add",
    Phase: "CURRENT_PHASE.md",
    Notes: "Record a decision",
    Schema: "schema.prisma",
    Sessions: "Start Claude Code",
    Workers: "vibe-hooks work",
    Usage: "after a session's first turn",
  })) {
    await page.getByRole("link", { name: view, exact: true }).click();
    await expect(board.state).toContainText(expectedHint);
  }
});

test("suggests init when there are no projects", async ({ board, page, project }) => {
  rmSync(project.root, { recursive: true });
  const { url } = await project.sandbox.startServer(project.sandbox.root);
  await page.goto(url.href);
  await expect(board.state).toContainText("vibe-hooks init");
});

test("reports an unknown item or project in the URL", async ({ demo, page }) => {
  for (const route of ["board?task=nothing", "notes/nothing", "sessions/nothing"]) {
    await demo.open(route);
    await expect(demo.state).toContainText("Not found");
  }
  await page.goto(`${demo.url}#/elsewhere/board`);
  await expect(demo.state).toContainText("No such project");
});

test("warns about a corrupt task file and shows the other tasks", async ({
  board,
  page,
  project,
}) => {
  project.writeRecord("tasks", { id: "fine", title: "Fine" });
  project.writeFile(".vibe-hooks/tasks/bad.md", "---\ntitle: [unclosed\n---\n");
  await board.open();
  await expect(page.locator("details.notice")).toContainText("bad.md");
  await expect(board.getCard("Fine")).toBeVisible();
});

test("shows a load error and supports retry", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task" });
  const json = { error: "cannot read the tasks" };
  await page.route("**/cards", (route) => route.fulfill({ status: 500, json }));
  await board.open();
  await expect(page.getByRole("alert")).toContainText("Cannot read the tasks");
  await page.unroute("**/cards");
  await board.clickButton("Try again");
  await expect(board.getCard("Task")).toBeVisible();
});

test("shows a warning while the hooks are paused", async ({ board, page, project }) => {
  project.runCli("pause");
  await board.open("phase");
  await expect(page.locator(".callout")).toContainText("vibe-hooks resume");
});
