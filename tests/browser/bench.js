// Measures load time and move latency with 10,000 tasks. See docs/board.md.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "@playwright/test";
import { getLaunchOptions } from "./support/chromium.js";
import { Sandbox } from "./support/sandbox.js";
import { getDateInDays, getTimestampDaysAgo } from "./support/time.js";

/** @import { Page } from "@playwright/test" */
/** @import { Project } from "./support/sandbox.js" */

const TASK_COUNT = 10_000;
const LOAD_COUNT = 5;
const MOVE_COUNT = 20;
const LOAD_TARGET_MS = 1000;
const MOVE_TARGET_MS = 100;
const STATUSES = ["backlog", "todo", "todo", "review", "done"];
const PRIORITIES = ["low", "medium", "high", "critical"];
const VIEWPORT = { width: 1440, height: 900 };

const browser = await chromium.launch(getLaunchOptions());
const sandbox = new Sandbox();
try {
  const project = sandbox.createProject("large");
  addTasks(project);
  // Wait until the files are old enough to be cached; recent modification times are not trusted.
  await sleep(3000);
  const coldLoads = [];
  const warmLoads = [];
  for (let iteration = 0; iteration < LOAD_COUNT; iteration++) {
    rmSync(join(project.root, ".git/vibe-hooks"), { recursive: true, force: true });
    const { url, stop } = await sandbox.startServer(project.root);
    const page = await browser.newPage({ viewport: VIEWPORT });
    coldLoads.push(await measureLoad(page, url));
    warmLoads.push(await measureLoad(page, url));
    await page.close();
    await stop();
  }

  const page = await browser.newPage({ viewport: VIEWPORT });
  await measureLoad(page, (await sandbox.startServer(project.root)).url);
  const moves = [];
  for (let iteration = 0; iteration < MOVE_COUNT; iteration++) {
    moves.push(await measureMove(page, iteration % 2 === 0));
  }

  console.log(`${TASK_COUNT} tasks, none archived; Chromium ${browser.version()}; milliseconds`);
  const rows = {
    "usable, with nothing cached": summarizeTimes(coldLoads, LOAD_TARGET_MS),
    "usable, opened again": summarizeTimes(warmLoads, LOAD_TARGET_MS),
    "a move is painted": summarizeTimes(
      moves.map((move) => move.painted),
      MOVE_TARGET_MS,
    ),
    "a move is saved": summarizeTimes(moves.map((move) => move.saved)),
  };
  console.table(rows);
  process.exitCode = Object.values(rows).some((row) => row.target && row.median > row.target)
    ? 1
    : 0;
} finally {
  await browser.close();
  await sandbox.remove();
}

/** @param {Project} project */
function addTasks(project) {
  const formatId = (/** @type {number} */ index) => `t${String(index).padStart(6, "0")}`;
  for (let index = 0; index < TASK_COUNT; index++) {
    const status = STATUSES[index % STATUSES.length];
    const metrics = {
      lines_added: index % 400,
      lines_removed: index % 90,
      cost_usd: (index % 700) / 100,
    };
    project.writeRecord("tasks", {
      id: formatId(index),
      title: `Handle case ${index} of the checkout without a reload`,
      status,
      priority: PRIORITIES[index % PRIORITIES.length],
      category: `area-${index % 12}`,
      position: index,
      created_at: getTimestampDaysAgo(400),
      due: index % 3 === 0 ? getDateInDays(index % 30) : undefined,
      depends_on: index % 7 === 6 ? [formatId(index - 3)] : undefined,
      ...(status === "done" && { ...metrics, completed_at: getTimestampDaysAgo(index % 365) }),
      body: "What is wanted, and how to tell that it works. ".repeat(6),
    });
  }
}

/**
 * Returns the milliseconds from navigation start to the first painted frame with cards.
 * @param {Page} page
 * @param {URL} url
 */
async function measureLoad(page, url) {
  await page.goto("about:blank");
  await page.goto(url.href, { waitUntil: "commit" });
  return page.evaluate(async () => {
    while (!document.querySelector(".card")) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
  });
}

/**
 * Moves the first To do card and returns the paint and save latencies, measured from the input
 * event. The next move starts immediately, while the page is still reloading its cards.
 * @param {Page} page
 * @param {boolean} byMouse if true, drags to Done; otherwise moves to Backlog by keyboard
 */
async function measureMove(page, byMouse) {
  const card = page.locator('[data-status="todo"] .card').first();
  const target = byMouse ? '[data-status="done"]' : '[data-status="backlog"]';
  const movedCardSelector = `${target} [data-key="${await card.getAttribute("data-key")}"]`;
  if (byMouse) {
    await card.hover();
    await page.mouse.down();
    await page.locator(target).hover();
  } else {
    await card.focus();
    await page.keyboard.down("Shift");
  }
  const handle = await page.evaluateHandle(watchMove, {
    movedCardSelector,
    type: byMouse ? "pointerup" : "keydown",
  });
  await (byMouse ? page.mouse.up() : page.keyboard.press("ArrowLeft"));
  await page.keyboard.up("Shift");
  return handle.evaluate((state) => state.times);
}

/**
 * Starts measuring the next move. Runs in the browser.
 * @param {{movedCardSelector: string, type: string}} move
 */
function watchMove({ movedCardSelector, type }) {
  const measure = async () => {
    performance.clearResourceTimings();
    /** @type {Event} */
    const inputEvent = await new Promise((resolve) =>
      addEventListener(type, resolve, { once: true }),
    );
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(movedCardSelector));
    await new Promise((resolve) => setTimeout(resolve));
    const painted = performance.now() - inputEvent.timeStamp;

    const findResponse = () =>
      performance.getEntriesByType("resource").find((entry) => entry.name.endsWith("/move"));
    while (!findResponse()) await new Promise(requestAnimationFrame);
    const { responseEnd, responseStatus } = /** @type {PerformanceResourceTiming} */ (
      findResponse()
    );
    if (responseStatus !== 200) throw new Error(`the move was answered with ${responseStatus}`);
    return { painted, saved: responseEnd - inputEvent.timeStamp };
  };
  return { times: measure() };
}

/**
 * @param {number[]} times
 * @param {number} [target]
 */
function summarizeTimes(times, target) {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  return { median: sorted[sorted.length >> 1], slowest: sorted.at(-1), ...(target && { target }) };
}
