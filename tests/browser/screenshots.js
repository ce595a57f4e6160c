// Captures the README's two screenshots from the demo project.

import { join } from "node:path";
import { chromium } from "@playwright/test";
import { buildDemo } from "./demo/index.js";
import { BoardPage } from "./support/board-page.js";
import { getLaunchOptions } from "./support/chromium.js";
import { REPOSITORY, Sandbox } from "./support/sandbox.js";

const SCREENSHOTS = /** @type {const} */ ([
  ["light", "board"],
  ["dark", "phase"],
]);

const browser = await chromium.launch(getLaunchOptions());
const sandbox = new Sandbox();
try {
  const viewport = { width: 1440, height: 860 };
  const page = await browser.newPage({ viewport, deviceScaleFactor: 1.5 });
  const board = new BoardPage(page, buildDemo(sandbox));
  for (const [colorScheme, route] of SCREENSHOTS) {
    await page.emulateMedia({ colorScheme });
    await board.open(route);
    if ((await page.locator("body").innerText()).includes(sandbox.root)) {
      throw new Error(`${route} shows a path of this machine`);
    }
    const path = join(REPOSITORY, `docs/images/board-${colorScheme}.png`);
    await page.screenshot({ path });
    console.log(path);
  }
} finally {
  await browser.close();
  await sandbox.remove();
}
