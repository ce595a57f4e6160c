import { expect, test } from "../support/test.js";

const TITLES = '[title="Edit title"]';

test("edits every editable cell inline", async ({ board, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task", category: "old" });
  await board.open("list");
  const row = board.page.locator(".grid-body .grid-row");
  await board.editField(row, "title", "Task, renamed");
  await board.editField(row, "category", "");
  await board.editField(row, "phase", "PHASE_MVP03");
  await board.editField(row, "assignee", "agent");
  await board.editField(row, "due", "2031-05-04");
  await board.selectMenuOption("Priority", "Critical", row);
  await board.selectMenuOption("Status", "Review", row);
  await expect
    .poll(() => project.getTask("one"))
    .toMatchObject({
      title: "Task, renamed",
      category: null,
      phase: "PHASE_MVP03",
      assigned_to: "agent",
      due: "2031-05-04",
      priority: "critical",
      status: "review",
    });
});

test("cancels an edit on Escape and saves it on blur", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task" });
  await board.open("list");
  await board.fillField(board.getRow("Task"), "category", "dropped");
  await page.keyboard.press("Escape");
  await board.fillField(board.getRow("Task"), "phase", "kept");
  await page.getByRole("heading", { name: "List" }).click();
  await expect.poll(() => project.getTask("one")).toMatchObject({ category: null, phase: "kept" });
});

test("sorts in both directions with empty values last", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "a", title: "Step 10", cost_usd: 2 });
  project.writeRecord("tasks", { id: "b", title: "Step 9" });
  project.writeRecord("tasks", { id: "c", title: "Step 11", cost_usd: 10 });
  await board.open("list");
  await board.clickButton("Title");
  await expect(page.locator(TITLES)).toHaveText(["Step 9", "Step 10", "Step 11"]);
  await board.clickButton("Cost");
  await expect(page.locator(TITLES)).toHaveText(["Step 11", "Step 10", "Step 9"]);
  await board.clickButton("Cost");
  await expect(page.locator(TITLES)).toHaveText(["Step 10", "Step 11", "Step 9"]);
});

test("combines filters and shares them with the kanban view", async ({ demo, page }) => {
  await demo.open("list");
  const filters = page.locator(".filters");
  await demo.selectMenuOption("Category", "email", filters);
  await demo.selectMenuOption("Blocked", "Blocked", filters);
  await expect(page.locator(TITLES)).toHaveCount(3);
  await page.getByLabel("Filter tasks").fill("RECEIPT");
  await expect(page.locator(TITLES)).toHaveText(["Send a receipt after each order"]);

  await page.getByRole("link", { name: "Board", exact: true }).click();
  await expect(page.locator(".card")).toHaveCount(1);
  await demo.selectMenuOption("Priority", "Low", filters);
  await expect(demo.state).toContainText("No task matches");
  await demo.clickButton("Clear filters");
  await expect(demo.getCardTitles("Review")).toHaveCount(2);
});

test("the arrow keys move among the cells", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "one", title: "First", position: 1 });
  project.writeRecord("tasks", { id: "two", title: "Second", position: 2 });
  await board.open("list");
  await page.getByRole("link", { name: "one", exact: true }).focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await page.keyboard.type("Typed\n");
  await expect.poll(() => project.getTask("two").title).toBe("Typed");
  await expect(board.getRow("Typed").locator(TITLES)).toBeFocused();
});
