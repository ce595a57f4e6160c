import { expect, test } from "../support/test.js";
import { getTimestampDaysAgo } from "../support/time.js";

/** @param {import("../support/sandbox.js").Project} project */
function addThreeTasks(project) {
  ["Alpha", "Beta", "Gamma"].forEach((title, position) =>
    project.writeRecord("tasks", { id: title.toLowerCase(), title, position }),
  );
}

test("a card shows priority, category, days left, blockers, lines and cost", async ({ demo }) => {
  await demo.open();
  for (const expectedText of ["High", "checkout", "2d left", "+214", "−18", "$3.42", "Agent"]) {
    await expect(demo.getCard("Take card payments")).toContainText(expectedText);
  }
  await expect(demo.getCard("Verify the signature")).toContainText("Blocked by Take card payments");
  await expect(demo.getCard("sending domain")).toContainText("Blocked by DNS access");
  await expect(demo.getCard("shipping address")).toContainText("1d overdue");
});

test("dragging moves a card to another column and within its own", async ({ board, project }) => {
  addThreeTasks(project);
  await board.open();
  await board.dragCard("Gamma", board.getCard("Alpha"));
  await expect(board.getCardTitles("To do")).toHaveText(["Gamma", "Alpha", "Beta"]);
  await board.dragCard("Alpha", board.getRegion("Review"));
  await expect.poll(() => project.getTask("alpha").status).toBe("review");
  await expect(board.panel).toBeHidden();

  await board.open();
  await expect(board.getCardTitles("To do")).toHaveText(["Gamma", "Beta"]);
  await expect(board.getCardTitles("Review")).toHaveText(["Alpha"]);
});

test("Escape cancels a drag", async ({ board, page, project }) => {
  addThreeTasks(project);
  await board.open();
  await board.startDrag("Alpha", board.getRegion("Done"));
  await expect(page.locator(".ghost")).toBeVisible();
  await page.keyboard.press("Escape");
  await page.mouse.up();
  await expect(page.locator(".ghost")).toBeHidden();
  await expect(board.getCardTitles("To do")).toHaveText(["Alpha", "Beta", "Gamma"]);
});

test("focuses, moves and opens a card by keyboard", async ({ board, page, project }) => {
  addThreeTasks(project);
  await board.open();
  await board.getCard("Alpha").focus();
  await page.keyboard.press("Shift+ArrowDown");
  await expect(board.getCardTitles("To do")).toHaveText(["Beta", "Alpha", "Gamma"]);
  for (const key of ["ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight"]) {
    await page.keyboard.press(key);
  }
  await expect.poll(() => project.getTask("gamma").status).toBe("done");
  await expect(page.locator("[aria-live]")).toHaveText("Moved Gamma to Done");
  await expect(board.getCard("Gamma")).toBeFocused();

  await page.keyboard.press("Enter");
  await expect(board.panel).toContainText("Gamma");
  await page.keyboard.press("Escape");
  await expect(board.getCard("Gamma")).toBeFocused();
});

test("renders a move before the server responds", async ({ board, page, project }) => {
  addThreeTasks(project);
  await page.route("**/move", () => {});
  await board.open();
  await board.dragCard("Alpha", board.getRegion("Review"));
  await expect(board.getCardTitles("Review")).toHaveText(["Alpha"]);
  expect(project.getTask("alpha").status).toBe("todo");
});

test("reports the displaced task when a second task starts", async ({ board, project }) => {
  addThreeTasks(project);
  project.runCli("task", "start", "alpha");
  await board.open();
  await board.dragCard("Beta", board.getRegion("In progress"));
  await expect(board.toasts).toContainText("“Alpha” went back to To do");
  await expect(board.getCardTitles("In progress")).toHaveText(["Beta"]);
});

test("groups done and archived tasks by date, category or phase", async ({ board, project }) => {
  const done = { status: "done", phase: "PHASE_MVP01" };
  project.writeRecord("tasks", {
    ...done,
    id: "new",
    title: "New",
    category: "ui",
    completed_at: getTimestampDaysAgo(0),
  });
  project.writeRecord("archive/2020-03", {
    ...done,
    id: "old",
    title: "Old",
    completed_at: "2020-03-02T12:00:00",
  });
  await board.open();
  const groups = board.getRegion("Done").locator(".group");
  await expect(groups).toHaveText([/Today/, /Mar 2, 2020/]);
  await board.selectMenuOption("Group done work", "By category");
  await expect(groups).toHaveText([/ui/, /No category/]);
  await board.selectMenuOption("Group done work", "By phase");
  await expect(groups).toHaveText(["PHASE_MVP012"]);
  await expect(board.getCardTitles("Done")).toHaveText(["New", "Old"]);
  await groups.click();
  await expect(board.getCardTitles("Done")).toHaveCount(0);
});

test("adds a task, archives done tasks and undoes the archive", async ({
  board,
  page,
  project,
}) => {
  addThreeTasks(project);
  await board.open();
  await board.clickButton("Add a task to Backlog");
  await board.submitForm({ Title: "Delta", Category: "ui", Files: "a.rs, src/{b,c}.rs" });
  await expect(board.getCardTitles("Backlog")).toHaveText(["Delta"]);
  expect(project.runCliJson("task", "list", "--status", "backlog")).toMatchObject([
    { title: "Delta", category: "ui", files: ["a.rs", "src/{b,c}.rs"] },
  ]);

  await board.dragCard("Alpha", board.getRegion("Done"));
  await expect.poll(() => project.getTask("alpha").status).toBe("done");
  await board.clickButton("Archive done tasks");
  await expect(board.getCard("Alpha").getByTitle("Archived")).toBeVisible();
  await board.clickButton("Undo the last change");
  await board.clickButton("Undo", page.getByRole("dialog"));
  await expect(board.getCard("Alpha").getByTitle("Archived")).toBeHidden();
});

test("virtualizes a long column and scrolls to its last card", async ({ board, page, project }) => {
  for (let index = 0; index < 400; index++) {
    project.writeRecord("tasks", { id: `t${index}`, title: `Task ${index}`, position: index });
  }
  await board.open();
  await expect(board.getRegion("To do").locator("header")).toContainText("400");
  expect(await board.getCardTitles("To do").count()).toBeLessThan(40);
  await board.getCard("Task 0").focus();
  await page.keyboard.press("End");
  await expect(board.getCard("Task 399")).toBeFocused();
  await expect(board.getCard("Task 399")).toBeInViewport();
});
