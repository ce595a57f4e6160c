// Concurrent edits are merged or reported as conflicts, never lost.

import { expect, test } from "../support/test.js";

test.beforeEach(({ project }) =>
  project.writeRecord("tasks", { id: "one", title: "Old", tags: ["a"] }),
);

test("merges concurrent edits to other fields and to the same list", async ({
  board,
  page,
  project,
}) => {
  await board.open("board?task=one");
  await board.fillField(board.panel, "tags", "a, mine");
  project.runCli("task", "edit", "one", "--title", "Theirs", "--tag", "theirs");
  await expect(board.getCard("Theirs")).toBeVisible();
  await expect(page.locator(".editing input")).toHaveValue("a, mine");
  await page.keyboard.press("Enter");
  await expect.poll(() => project.getTask("one").tags.sort()).toEqual(["a", "mine", "theirs"]);
  await expect(board.panel.getByTitle("Edit title")).toHaveText("Theirs");
});

for (const [answer, title] of [
  ["Use mine", "My title"],
  ["Keep theirs", "Their title"],
]) {
  test(`resolves a field conflict with ${answer}`, async ({ board, page, project }) => {
    await board.open("list");
    await board.fillField(board.getRow("Old"), "title", "My title");
    project.runCli("task", "edit", "one", "--title", "Their title");
    await page.keyboard.press("Enter");
    await expect(board.dialog.locator("pre")).toHaveText(["Their title", "My title"]);
    expect(project.getTask("one").title).toBe("Their title");
    await board.clickButton(answer);
    await expect.poll(() => project.getTask("one").title).toBe(title);
    await expect(page.getByTitle("Edit title")).toHaveText(title);
  });
}

test("retains form input when the conflict dialog is dismissed", async ({
  board,
  page,
  project,
}) => {
  await board.open("board?task=one");
  await board.clickButton("Edit description");
  project.runCli("task", "edit", "one", "--description", "Theirs");
  await board.submitForm({ Description: "Mine" });
  await expect(board.dialog).toContainText("This changed while you were editing");
  await page.keyboard.press("Escape");
  await expect(board.dialog.getByLabel("Description")).toHaveValue("Mine");
  expect(project.getTask("one").description).toBe("Theirs");
});

test("opens a retry form when the edited task was deleted", async ({ board, page, project }) => {
  await board.open("board?task=one");
  await board.fillField(board.panel, "title", "Worth keeping");
  project.runCli("task", "delete", "one");
  await expect(board.state.first()).toContainText("No tasks yet");
  await page.keyboard.press("Enter");
  await expect(board.dialog).toContainText("Not saved");
  await expect(board.dialog.getByLabel("Title")).toHaveValue("Worth keeping");
});

test("reports a conflict when a card was moved concurrently", async ({ board, project }) => {
  await board.disableLiveUpdates();
  await board.open();
  project.runCli("task", "done", "one");
  await board.dragCard("Old", board.getRegion("Backlog"));
  await expect(board.toasts).toContainText("moved by someone else");
  await expect(board.getCardTitles("Done")).toHaveText(["Old"]);
});

test("merges concurrent edits to different note fields", async ({ board, project }) => {
  project.writeRecord("notes", { id: "cents", title: "Cents" });
  await board.open("notes");
  await board.clickButton("Edit note");
  project.runCli("note", "edit", "cents", "--why", "Floats drift");
  await board.submitForm({ Text: "Integers only" });
  await expect(board.page.getByRole("article")).toContainText(/Integers only.*Floats drift/s);
});
