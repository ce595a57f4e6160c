import { expect, test } from "../support/test.js";

test("shows the report, links, backlinks, commits and sessions", async ({ demo, page }) => {
  await demo.open();
  await demo.getCard("Add tax and shipping").click();
  await expect(demo.getRegion("Report").locator("strong")).toHaveText("subtotal, tax and shipping");
  await expect(demo.getRegion("Report").getByRole("cell", { name: "35.70" })).toBeVisible();
  await expect(demo.getRegion("Commits")).toContainText("Round tax once per order");
  await expect(demo.getRegion("Links")).toContainText(/Depends on\s*Keep a guest's cart/);
  await expect(demo.getRegion("Links")).toContainText(/Notes\s*Money is stored in cents/);

  await demo.getRegion("Links").getByRole("link", { name: "Take card payments" }).click();
  await expect(demo.getRegion("Links")).toContainText(/Depends on\s*Add tax and shipping/);
  await page.goBack();
  await expect(demo.getRegion("Report")).toContainText("subtotal");
  await demo.getRegion("Links").getByRole("link", { name: "Session" }).click();
  await expect(page.getByRole("article")).toContainText("a cent off the invoice");
});

test("edits properties, description and report", async ({ board, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task" });
  await board.open("board?task=one");
  await board.editField(board.panel, "title", "Renamed");
  await board.editField(board.panel, "estimate", "1.5");
  await board.editField(board.panel, "tags", "a, b");
  await board.editField(board.panel, "files", "src/");
  await board.editField(board.panel, "waits for", "legal");
  await board.editField(board.panel, "not before", "2031-05-04");
  await board.clickButton("Edit description");
  await board.submitForm({ Description: "Do *this*" });
  await expect(board.getRegion("Description").locator("em")).toHaveText("this");
  await board.clickButton("Edit report");
  await board.submitForm({ Report: "Did it" });
  await expect
    .poll(() => project.getTask("one"))
    .toMatchObject({
      title: "Renamed",
      estimated_hours: 1.5,
      tags: ["a", "b"],
      files: ["src/"],
      waits_for: ["legal"],
      waits_until: "2031-05-04",
      description: "Do *this*",
      report: "Did it",
    });
});

test("checks and adds review items", async ({ board, project }) => {
  const review_items = ["First", "Second"].map((text) => ({ text, resolved: false }));
  project.writeRecord("tasks", { id: "one", title: "Task", review_items });
  await board.open("board?task=one");
  await board.panel.getByLabel("First").click();
  await board.panel.getByLabel("Second").click();
  await board.clickButton("Add a review item");
  await board.submitForm({ "What needs attention": "Third" });
  await expect(board.getCard("Task")).toContainText("2/3");
  await expect
    .poll(() => project.getTask("one").review_items)
    .toEqual([
      { text: "First", resolved: true },
      { text: "Second", resolved: true },
      { text: "Third", resolved: false },
    ]);
});

test("adds and removes a link, and rejects a dependency cycle", async ({ board, project }) => {
  project.writeRecord("tasks", { id: "one", title: "First" });
  project.writeRecord("tasks", { id: "two", title: "Second", depends_on: ["one"] });
  project.writeRecord("tasks", { id: "three", title: "Third" });
  await board.open("board?task=one");
  await board.selectMenuOption("Add a link", "Depends on a task");
  await board.submitForm({ Task: "Second" });
  await expect(board.dialog.getByRole("alert")).toContainText(/cycle/i);
  await board.submitForm({ Task: "third" });
  await expect.poll(() => project.getTask("one").depends_on).toEqual(["three"]);
  await board.clickButton("Remove the link to Third");
  await expect.poll(() => project.getTask("one").depends_on).toEqual([]);
});

test("confirms deletion and reports dependent tasks", async ({ board, project }) => {
  project.writeRecord("tasks", { id: "one", title: "First" });
  project.writeRecord("tasks", { id: "two", title: "Second", depends_on: ["one"] });
  await board.open("board?task=one");
  await board.clickButton("Delete task");
  await board.clickButton("Cancel");
  await board.clickButton("Delete task");
  await expect(board.dialog).toContainText("1 unfinished task depends on it");
  await board.clickButton("Delete");
  await expect(board.panel).toBeHidden();
  await expect(board.getCardTitles("To do")).toHaveText(["Second"]);
});

test("requires a second Escape to discard unsaved form input", async ({ board, page }) => {
  await board.open();
  await page.keyboard.press("n");
  await page.keyboard.type("Half a thought");
  await page.keyboard.press("Escape");
  await expect(board.dialog.getByLabel("Title")).toHaveValue("Half a thought");
  await page.keyboard.press("Escape");
  await expect(board.dialog).toBeHidden();
});
