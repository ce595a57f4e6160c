import { VIEWS } from "../support/board-page.js";
import { expect, test } from "../support/test.js";

test.use({ viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true });

test("no view overflows horizontally", async ({ demo, page }) => {
  for (const route of [...VIEWS, "board?task=t8dk4wn", "notes/k2cents", "sessions/5b1e0c7a"]) {
    await demo.open(route);
    const overflowing = await page
      .locator("html, main, .page, .reader, .panel-body")
      .evaluateAll((elements) =>
        elements
          .filter((element) => element.scrollWidth > element.clientWidth)
          .map((element) => element.className),
      );
    expect(overflowing, route).toEqual([]);
    await expect(page.locator(".views [aria-current]"), route).toBeInViewport();
  }
});

test("shows either the note list or one note with a back link", async ({ demo, page }) => {
  await demo.open("notes");
  await expect(page.getByRole("article")).toBeHidden();
  await page.getByRole("link", { name: "Carts live on the server" }).tap();
  await expect(page.getByRole("article")).toContainText("The cookie holds");
  await page.getByRole("link", { name: "All notes" }).tap();
  await expect(page.locator(".entry")).toHaveCount(4);
  await expect(page.getByRole("article")).toBeHidden();
});

test("opens a card by tap and changes its status", async ({ board, project }) => {
  project.writeRecord("tasks", { id: "one", title: "Task" });
  await board.open();
  await board.getCard("Task").tap();
  await board.selectMenuOption("Status", "Done", board.panel);
  await expect.poll(() => project.getTask("one").status).toBe("done");
});

test("starts a drag on long press", async ({ board, page, project }) => {
  project.writeRecord("tasks", { id: "one", title: "First", position: 1 });
  project.writeRecord("tasks", { id: "two", title: "Second", position: 2 });
  await board.open();
  await board.getCard("Second").scrollIntoViewIfNeeded();
  const cdpSession = await page.context().newCDPSession(page);
  /** @type {(type: "touchStart" | "touchMove", title: string) => Promise<unknown>} */
  const dispatchTouch = async (type, title) => {
    const { x = 0, y = 0 } = (await board.getCard(title).boundingBox()) ?? {};
    return cdpSession.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: [{ x: x + 99, y: y + 9 }],
    });
  };
  await dispatchTouch("touchStart", "Second");
  await expect(page.locator(".ghost")).toBeVisible();
  await dispatchTouch("touchMove", "First");
  await cdpSession.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await expect(board.getCardTitles("To do")).toHaveText(["Second", "First"]);
});
