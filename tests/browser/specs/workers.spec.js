import { existsSync } from "node:fs";
import { join } from "node:path";
import { addWork } from "../demo/work.js";
import { expectAccessible } from "../support/axe.js";
import { expect, test } from "../support/test.js";

/** @type {(board: import("../support/board-page.js").BoardPage, title: string) => import("@playwright/test").Locator} */
const getJob = (board, title) => board.page.getByRole("listitem").filter({ hasText: title });

test.beforeEach(async ({ board, project }) => {
  addWork(project);
  await board.open("workers");
  await expect(getJob(board, "Index the catalogue")).toContainText("Running");
});

test("groups runs by state and lists splits", async ({ board, page }) => {
  await expect(board.getRegion("Waiting for you").getByRole("link")).toHaveCount(2);
  await expect(board.getRegion("Under way")).toContainText("Index the catalogue");
  await expect(board.getRegion("Finished")).toContainText("Describe expiry");
  await expect(board.getRegion("Splits")).toContainText(/Add login with tokens.*src\/api\/.*web\//);
  await expect(getJob(board, "Expire sessions").locator(".badge.red")).toHaveText("Failed");
  await expect(getJob(board, "Add rate limits").locator(".badge.amber")).toHaveText("Review");
  await getJob(board, "Expire sessions").getByText("Log", { exact: true }).click();
  await expect(getJob(board, "Expire sessions").locator("pre")).toContainText(
    "<img src=x> expiry FAILED",
  );
  await expectAccessible(page, "workers");
  await board.getRegion("Splits").getByRole("link", { name: "api" }).click();
  await expect(board.panel).toContainText("Add login with tokens");
});

test("approve merges the work, and retry queues it again", async ({ board, project }) => {
  await board.clickButton("Approve", getJob(board, "Add rate limits"));
  await expect(board.getRegion("Finished")).toContainText("Add rate limits");
  expect(existsSync(join(project.root, "passed.txt"))).toBe(true);
  await board.clickButton("Retry", getJob(board, "Expire sessions"));
  await expect(getJob(board, "Expire sessions")).toContainText("Queued");
});

test("reject takes a reason, and cancel stops a running agent", async ({ board, project }) => {
  await board.clickButton("Reject", getJob(board, "Add rate limits"));
  await board.submitForm({ Reason: "Limit by account" });
  await expect(getJob(board, "Add rate limits")).toContainText(/Queued.*Limit by account/);
  expect(existsSync(join(project.root, "passed.txt"))).toBe(false);

  await board.clickButton("Cancel", getJob(board, "Index the catalogue"));
  await board.clickButton("Cancel the work");
  await expect(board.getRegion("Finished")).toContainText(/Index the catalogue\s*Cancelled/);
  await expect.poll(() => project.getTask("slow").status).toBe("backlog");
});

test("reunifies a split, shows its blockers and cancels it", async ({ board }) => {
  const splits = board.getRegion("Splits");
  await board.clickButton("Reunify", splits);
  await expect(splits).toContainText(/Not ready.*api/);
  await expect(splits.getByRole("button", { name: "Approve" })).toHaveCount(0);
  await board.clickButton("Cancel", splits);
  await board.clickButton("Cancel the work");
  await expect(splits.getByRole("button")).toHaveCount(0);
});
