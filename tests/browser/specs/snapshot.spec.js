// The output of `board export`, opened from disk without a server.

import { pathToFileURL } from "node:url";
import { BoardPage, VIEWS } from "../support/board-page.js";
import { expect, test } from "../support/test.js";

/**
 * @param {BoardPage} board
 * @param {...string} flags
 */
function exportSnapshot({ page, project }, ...flags) {
  const file = test.info().outputPath("board.html");
  project.runCli("board", "export", "-o", file, ...flags);
  return new BoardPage(page, project, pathToFileURL(file));
}

test("renders every view read-only without network requests", async ({ demo, page }) => {
  const board = exportSnapshot(demo);
  /** @type {string[]} */
  const requests = [];
  page.on("request", (request) => {
    if (request.url().startsWith("http")) requests.push(request.url());
  });
  for (const view of VIEWS.filter((name) => name !== "sessions" && name !== "workers")) {
    await board.open(view);
    await expect(board.state, view).toBeHidden();
    await expect(page.locator('.primary, [title^="Edit"], [title^="Add"]'), view).toHaveCount(0);
  }
  await page.keyboard.type("/shipping total");
  await page.getByRole("option", { name: "Add tax and shipping" }).click();
  await expect(board.getRegion("Report")).toContainText("subtotal, tax and shipping");
  await expect(board.panel.getByLabel("Orders that ship abroad")).toBeDisabled();
  expect(requests).toEqual([]);
});

test("includes sessions only with --transcripts", async ({ demo, page }) => {
  await exportSnapshot(demo).open("sessions");
  await expect(demo.state).toContainText("--transcripts");
  await exportSnapshot(demo, "--transcripts").open("sessions");
  await expect(page.getByRole("article")).toContainText("a cent off the invoice");
});

test("escapes script tags in the embedded JSON", async ({ board, project }) => {
  const title = "</script><!--<script>alert(1)</script>";
  project.writeRecord("tasks", { id: "one", title });
  await exportSnapshot(board).open();
  await expect(board.getCardTitles("To do")).toHaveText([title]);
});
