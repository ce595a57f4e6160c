// Read-only views, tested on the demo project.

import { expect, test } from "../support/test.js";

test("switches projects by tab and browser history", async ({ demo, page }) => {
  await demo.open();
  await page.getByRole("link", { name: "website" }).click();
  await expect(demo.state).toContainText("No tasks yet");
  await expect(page).toHaveTitle("Board · website · vibe-hooks");
  await page.goBack();
  await expect(demo.getCard("Take card payments")).toBeVisible();
});

test("shows phase progress, locked files and the feed", async ({ demo }) => {
  await demo.open("phase");
  await expect(demo.getRegion("Progress")).toContainText("7 of 16 tasks done");
  await expect(demo.getRegion("Done when")).toContainText("2 of 4");
  const locks = demo.getRegion("Locks").locator("> ul > li");
  await expect(locks.filter({ hasText: "admin panel" })).toContainText("src/admin/users.ts");
  await expect(locks.filter({ hasText: "src/legacy/" })).toContainText("No file is there yet");
  await expect(locks.filter({ hasText: "public API" })).toContainText("nothing enforces it");
  await expect(locks.filter({ hasText: "db/migrations/" })).toContainText("Asks");

  const feed = demo.getRegion("Refusals and breaches");
  await expect(feed.locator(".badge")).toHaveText(["Reported", "Asked", "Refused"]);
  await demo.clickButton("Refused", feed);
  await expect(feed.getByRole("listitem")).toHaveText([/src\/billing\/invoice\.ts/]);
});

test("positions a task after its dependencies and opens it on click", async ({ demo, page }) => {
  await demo.open("graph");
  const getNode = (/** @type {string} */ id) => page.locator(`.node[data-key="${id}"]`);
  const getNodeX = async (/** @type {string} */ id) => (await getNode(id).boundingBox())?.x ?? NaN;
  expect(await getNodeX("t8dk4wn")).toBeLessThan(await getNodeX("p9cw3ra"));
  await expect(getNode("h6ya4pw")).toContainText("Blocked");
  await getNode("p9cw3ra").hover();
  await expect(page.locator(".edge.lit")).toHaveCount(4);

  const initialWidth = (await getNode("p9cw3ra").boundingBox())?.width ?? NaN;
  await demo.clickButton("Zoom out");
  expect((await getNode("p9cw3ra").boundingBox())?.width).toBeLessThan(initialWidth);
  await getNode("p9cw3ra").click();
  await expect(demo.panel).toContainText("Take card payments at checkout");
});

test("the schema has tables, key badges, indexes and foreign keys", async ({ demo, page }) => {
  await demo.open("schema");
  await expect(page.locator(".node")).toHaveCount(6);
  await expect(page.locator(".edge")).toHaveCount(6);
  const products = page.getByRole("img", { name: "Table products" });
  await expect(products).toContainText("stock");
  await expect(products.locator(".key")).toHaveText(["PK", "FK", "UQ", "IX"]);
  await page.getByLabel("Filter tables").fill("payments");
  await expect(page.locator(".node")).toHaveCount(2);
});

test("renders a transcript with tool calls collapsed", async ({ demo, page }) => {
  await demo.open("sessions");
  await page.getByRole("link", { name: "Tax and shipping in the cart's total" }).click();
  const session = page.getByRole("article");
  await expect(session.locator(".prompt:visible")).toHaveCount(2);
  await expect(session.locator(".answer pre")).toContainText("Math.round(subtotal * rate)");
  await expect(session.getByText("src/billing/invoice.ts")).toBeHidden();
  await session.getByText("3 tool calls").click();
  await expect(session.getByRole("listitem").filter({ hasText: "invoice.ts" })).toContainText(
    "Failed",
  );
  await session.getByText("Subagent: Find other callers").click();
  await expect(session.getByText("Only the cart drawer")).toBeVisible();
  await page.getByLabel("Filter sessions").fill("password");
  await expect(page.locator(".entry")).toHaveText([/Password reset/]);
});

test("usage matches the CLI and groups by day, model, task and phase", async ({ demo, page }) => {
  await demo.open("usage");
  const { totals } = demo.project.runCliJson("usage", "--project");
  await expect(page.locator(".figures")).toContainText(`$${totals.cost_usd.toFixed(2)}`);
  await expect(demo.getRegion("Cost by model")).toContainText(/opus-5.*sonnet-5/);
  await expect(demo.getRegion("Cost by phase").locator(".clip")).toHaveText([/MVP0/, /MVP0/]);
  await expect(demo.getRegion("Cost by task").getByRole("link").first()).toHaveText(
    /Product search/,
  );
  await expect(demo.getRegion("Tasks done by phase")).toContainText("PHASE_MVP027 tasks");
  await demo.getRegion("Cost per day").locator(".band").nth(27).hover();
  await expect(demo.getRegion("Cost per day").locator(".tip")).toContainText(/\$[1-9]/);

  await demo.clickButton("7 days");
  await demo.clickButton("Tokens");
  await expect(demo.getRegion("Tokens per day").locator(".band")).toHaveCount(7);
  await expect(demo.getRegion("Tokens by phase")).not.toContainText("PHASE_MVP01");
});

test("searches tasks, notes, documents, commits and sessions", async ({ demo, page }) => {
  await demo.open();
  await page.keyboard.press("/");
  for (const [query, expectedLocator] of [
    ["webhooks", "task h6ya4pw"],
    ["spreadsheet", "archive d4py6sg"],
    ["becomes an order", "docs/checkout.md"],
    ["plan the checkout", "commit"],
    ["find out why", "session 5b1e0c7"],
    ["audits", "note c5cards"],
  ]) {
    await page.getByRole("combobox").fill(query);
    await expect(page.getByRole("listbox")).toContainText(expectedLocator);
  }
  await page.keyboard.press("Enter");
  await expect(page.getByRole("article")).toContainText("Card numbers never reach our servers");
});

test("the theme follows the system until it is switched", async ({ demo, page }) => {
  const light = "rgb(241, 242, 245)";
  const dark = "rgb(12, 13, 16)";
  await page.emulateMedia({ colorScheme: "dark" });
  await demo.open();
  await expect(page.locator("body")).toHaveCSS("background-color", dark);
  await demo.clickButton("Switch theme");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", light);
});

test("digit keys switch views and ? opens the shortcut help", async ({ demo, page }) => {
  await demo.open();
  await page.keyboard.press("4");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Phase");
  await page.keyboard.press("?");
  await expect(demo.dialog).toContainText("Move a card to the next column");
});
