// Playwright fixtures. Every test also fails on an uncaught error or a CSP violation.

import { test as base, expect } from "@playwright/test";
import { buildDemo } from "../demo/index.js";
import { BoardPage } from "./board-page.js";
import { Sandbox } from "./sandbox.js";

/** @import { Fixtures, PlaywrightTestArgs } from "@playwright/test" */
/** @import { Project } from "./sandbox.js" */

/**
 * @typedef {object} TestFixtures
 * @property {Project} project an empty project called `shop`
 * @property {BoardPage} board that project's board, whose server starts with the first `open`
 * @property {BoardPage} demo the demo project's board, which tests share and must not change
 *
 * @typedef {{demoServer: {project: Project, url: URL}}} WorkerFixtures
 */

/** @type {Fixtures<TestFixtures, WorkerFixtures, PlaywrightTestArgs>} */
const fixtures = {
  page: async ({ page }, use) => {
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (/Content Security/i.test(message.text())) errors.push(message.text());
    });
    await use(page);
    expect(errors).toEqual([]);
  },
  project: async ({}, use) => {
    const sandbox = new Sandbox();
    await use(sandbox.createProject("shop"));
    await sandbox.remove();
  },
  board: ({ page, project }, use) => use(new BoardPage(page, project)),
  demo: ({ page, demoServer: { project, url } }, use) => use(new BoardPage(page, project, url)),
  demoServer: [
    async ({}, use) => {
      const sandbox = new Sandbox();
      try {
        const project = buildDemo(sandbox);
        await use({ project, url: (await sandbox.startServer(project.root)).url });
      } finally {
        await sandbox.remove();
      }
    },
    { scope: "worker" },
  ],
};

export const test = base.extend(fixtures);
export { expect };
