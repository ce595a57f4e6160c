import { expectAccessible } from "../support/axe.js";
import { VIEWS } from "../support/board-page.js";
import { expect, test } from "../support/test.js";

// The demo has no workers; workers.spec.js runs axe on that view.
for (const route of [...VIEWS.filter((view) => view !== "workers"), "board?task=t8dk4wn"]) {
  test(`has no axe violations in ${route}`, async ({ demo, page }) => {
    await demo.open(route);
    await expect(demo.state).toBeHidden();
    await expectAccessible(page, route);
  });
}

test("has no axe violations in menus and dialogs", async ({ demo, page }) => {
  await demo.open("notes");
  await demo.clickButton("Kind");
  await expectAccessible(page, "a menu");
  for (const [keys, expectedText] of [
    ["n", "New task"],
    ["?", "Keyboard shortcuts"],
    ["/cart", "results"],
  ]) {
    await page.keyboard.press("Escape");
    await page.keyboard.type(keys);
    await expect(demo.dialog).toContainText(expectedText);
    await expectAccessible(page, expectedText);
  }
});

test("has no axe violations in an empty state with a warning", async ({ board, page, project }) => {
  project.writeFile(".vibe-hooks/tasks/bad.md", "---\ntitle: [unclosed\n---\n");
  await board.open();
  await expectAccessible(page, "an empty board");
});

test("has no axe violations at phone width", async ({ demo, page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await demo.open();
  await expectAccessible(page, "a phone");
});
