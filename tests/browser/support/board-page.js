// Page object for the board.

import { basename } from "node:path";

/** @import { Locator, Page } from "@playwright/test" */
/** @import { Project } from "./sandbox.js" */

export const VIEWS = "board list graph phase notes schema sessions workers usage".split(" ");

export class BoardPage {
  /** Stops the server, if `open` started it. */
  stop = async () => {};

  /**
   * @param {Page} page
   * @param {Project} project
   * @param {URL} [url] URL of a running server or an exported file
   */
  constructor(page, project, url) {
    this.page = page;
    this.project = project;
    this.url = url;
    this.panel = page.getByRole("complementary", { name: "Task" });
    this.dialog = page.getByRole("dialog").last();
    this.toasts = page.locator(".toast");
    this.state = page.locator(".state:not(.loading)");
  }

  /** @param {string} route a view name, optionally followed by `/ITEM` or `?task=ID` */
  async open(route = "board") {
    if (!this.url) Object.assign(this, await this.project.sandbox.startServer(this.project.root));
    const hash = `#/${basename(this.project.root)}/${route}`;
    await this.page.goto("about:blank");
    await this.page.goto(`${this.url}${hash}`);
    await this.page.locator(".connection", { hasText: /Live|Snapshot/ }).waitFor();
    await this.page.waitForFunction(
      () => document.querySelector("h1") && !document.querySelector(".loading"),
    );
  }

  /** Drops every server-sent event after the first, so that the page's data becomes stale. */
  async disableLiveUpdates() {
    await this.page.addInitScript(() => {
      const addEventListener = EventSource.prototype.addEventListener;
      /** @type {(this: EventSource, type: string, listener: any) => void} */
      EventSource.prototype.addEventListener = function (type, listener) {
        addEventListener.call(this, type, listener, { once: true });
      };
    });
  }

  /** @param {string} name */
  getRegion(name) {
    return this.page.getByRole("region", { name, exact: true });
  }

  /** @param {string} column */
  getCardTitles(column) {
    return this.getRegion(column).locator(".card-title");
  }

  /** @param {string} title */
  getCard(title) {
    const has = this.page.locator(".card-title", { hasText: title });
    return this.page.locator("a.card", { has });
  }

  /** @param {string} title */
  getRow(title) {
    return this.page.getByRole("row").filter({ hasText: title });
  }

  /**
   * @param {string} name
   * @param {Page | Locator} [scope]
   */
  async clickButton(name, scope = this.page) {
    await scope.getByRole("button", { name, exact: true }).first().click();
  }

  /**
   * Opens the menu titled `menu` and clicks `option`.
   * @param {string} menu
   * @param {string} option
   * @param {Page | Locator} [scope]
   */
  async selectMenuOption(menu, option, scope = this.page) {
    await scope.locator(`[aria-haspopup][title="${menu}"]`).click();
    await this.page.getByRole("menuitemradio", { name: option, exact: true }).click();
  }

  /**
   * Opens the inline editor of `field` and enters `text` without saving.
   * @param {Locator} scope
   * @param {string} field
   * @param {string} text
   */
  async fillField(scope, field, text) {
    await scope.getByTitle(`Edit ${field}`, { exact: true }).click();
    await this.page.locator(".editing input").fill(text);
  }

  /**
   * @param {Locator} scope
   * @param {string} field
   * @param {string} text
   */
  async editField(scope, field, text) {
    await this.fillField(scope, field, text);
    await this.page.keyboard.press("Enter");
  }

  /**
   * Fills in the open form and submits it.
   * @param {Record<string, string>} values by label
   */
  async submitForm(values) {
    for (const [label, value] of Object.entries(values)) {
      await this.dialog.getByLabel(label, { exact: true }).fill(value);
    }
    await this.dialog.locator(".primary").click();
  }

  /**
   * Drags the card titled `title` to the top of `target` without releasing the mouse.
   * @param {string} title
   * @param {Locator} target
   */
  async startDrag(title, target) {
    await this.getCard(title).hover();
    await this.page.mouse.down();
    const { x = 0, y = 0 } = (await target.boundingBox()) ?? {};
    await this.page.mouse.move(x + 60, y + 8, { steps: 3 });
  }

  /**
   * @param {string} title
   * @param {Locator} target
   */
  async dragCard(title, target) {
    await this.startDrag(title, target);
    await this.page.mouse.up();
  }
}
