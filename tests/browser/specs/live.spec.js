// Live updates after changes on disk.

import { MockSession } from "../support/mock-session.js";
import { expect, test } from "../support/test.js";
import { getTimestampDaysAgo } from "../support/time.js";

test("updates when the CLI or an editor changes tasks", async ({ board, project }) => {
  await board.open();
  const { id } = project.runCliJson("task", "add", "From the CLI");
  await board.getCard("From the CLI").click();
  project.runCli("task", "done", id, "--report", "All good");
  await expect(board.getCardTitles("Done")).toHaveText(["From the CLI"]);
  await expect(board.getRegion("Report")).toContainText("All good");
  project.writeRecord("tasks", { id: "byhand", title: "From an editor" });
  await expect(board.getCardTitles("To do")).toHaveText(["From an editor"]);
});

test("updates on a new phase, a denied write and a lock violation", async ({
  board,
  page,
  project,
}) => {
  project.writeFile("billing/invoice.rb", "");
  project.commitAll("Start");
  await board.open("phase");
  project.writeFile("CURRENT_PHASE.md", "## Now: PHASE_MVP07\n## Do NOT touch: billing\n");
  await expect(board.getRegion("Progress")).toContainText("PHASE_MVP07");
  const session = new MockSession(project, { title: "Work", start: getTimestampDaysAgo(0) });
  session.attemptWrite("billing/invoice.rb");
  await expect(board.getRegion("Refusals and breaches")).toContainText(/Refused.*invoice\.rb/);
  session.writeViaShell("./generate", "billing/invoice.rb");
  await expect(page.getByRole("heading", { name: "1 breach is unresolved" })).toBeVisible();
  project.runCli("scope", "restore");
  await expect(page.getByRole("heading", { name: "breach is unresolved" })).toBeHidden();
});

test("updates transcript and usage after each turn", async ({ board, page, project }) => {
  await board.open("sessions");
  const session = new MockSession(project, { title: "Work", start: getTimestampDaysAgo(0.01) });
  session.addPrompt("Hello").addAnswer("First answer").endTurn();
  await expect(page.getByRole("article")).toContainText("First answer");
  session.addPrompt("Go on").addAnswer("Second answer").endTurn();
  await expect(page.getByRole("article")).toContainText("Second answer");

  await board.open("usage");
  await expect(page.locator(".figures")).toContainText("140.8K");
  session.addAnswer("Third answer").endTurn();
  await expect(page.locator(".figures")).toContainText("211.2K");
});

test("updates when a note, table or project is added", async ({ board, page, project }) => {
  await board.open("notes");
  project.runCli("note", "add", "Money is in cents");
  await expect(page.getByRole("article")).toContainText("Money is in cents");

  await board.open("schema");
  project.writeFile("schema.sql", "CREATE TABLE carts (id int PRIMARY KEY);");
  await expect(page.getByRole("img", { name: "Table carts" })).toBeVisible();

  new MockSession(project.sandbox.createProject("blog"), {
    title: "First",
    start: getTimestampDaysAgo(0),
  }).start();
  await expect(page.getByRole("link", { name: "blog" })).toBeVisible();
});

test("reports a stopped server and retains the content", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task" });
  await board.open();
  await board.stop();
  await expect(page.locator(".notice")).toContainText("vibe-hooks board");
  await expect(page.locator(".connection")).toHaveText("Offline");
  await board.dragCard("Task", board.getRegion("Review"));
  await expect(board.toasts).toContainText("does not answer");
  await expect(board.getCardTitles("To do")).toHaveText(["Task"]);
});

test("prompts for a new token after a server restart", async ({ board, page, project }) => {
  await board.open();
  await board.stop();
  const { url } = await project.sandbox.startServer(project.root, board.url?.port);
  await expect(page.locator(".notice")).toContainText("vibe-hooks board open");
  project.runCli("task", "add", "Meanwhile");
  const other = await page.context().newPage();
  await other.goto(url.href);
  await expect(board.getCard("Meanwhile")).toBeVisible();
});

test("fetches missed changes when a hidden tab becomes visible", async ({
  board,
  page,
  project,
}) => {
  /** @param {boolean} hidden */
  const setHidden = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  await board.open();
  await setHidden(true);
  project.runCli("task", "add", "Meanwhile");
  await setHidden(false);
  await expect(board.getCard("Meanwhile")).toBeVisible();
});
