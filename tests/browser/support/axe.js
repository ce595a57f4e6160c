import { AxeBuilder } from "@axe-core/playwright";
import { expect } from "@playwright/test";

/**
 * Asserts that `page` passes axe's default rules in both themes.
 * @param {import("@playwright/test").Page} page
 * @param {string} label
 */
export async function expectAccessible(page, label) {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const messages = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`),
    );
    expect.soft(messages, `${label}, ${colorScheme}`).toEqual([]);
  }
}
