import { expect, test } from "../support/test.js";

test("notes are filtered, and link to their tasks", async ({ demo, page }) => {
  await demo.open("notes");
  await expect(page.getByRole("article")).toContainText(/Why\s*Summing floats/);
  await expect(demo.getRegion("Links")).toContainText("Add tax and shipping to the total");
  await expect(page.locator(".entry").last()).toContainText("Superseded");
  await demo.selectMenuOption("Kind", "Constraint");
  await expect(page.locator(".entry")).toHaveText([/Card numbers/]);
});

test("a note is written, edited, superseded and deleted", async ({ board, page, project }) => {
  await board.open("notes");
  await board.clickButton("New note");
  await board.submitForm({ Title: "Use floats", Why: "Simple", Files: "src/" });
  await board.clickButton("Edit note");
  await board.submitForm({ Text: "For **every** amount" });
  await expect(page.getByRole("article").locator("strong")).toHaveText("every");

  await board.clickButton("Supersede");
  await board.submitForm({ Title: "Use cents" });
  await expect(board.getRegion("Links")).toContainText(/Supersedes\s*Use floats/);
  expect(project.runCliJson("note", "list")).toMatchObject([
    { title: "Use cents", files: ["src/"] },
  ]);

  await board.clickButton("Delete note");
  await board.clickButton("Delete");
  await expect(page.locator(".entry")).toHaveText([/Use floats/]);
});
