import { VIEWS } from "../support/board-page.js";
import { MockSession } from "../support/mock-session.js";
import { expect, test } from "../support/test.js";
import { getTimestampDaysAgo } from "../support/time.js";

const XSS_TEXT = `"'><img src=x onerror=alert(1)><script>alert(1)</script>`;
const XSS_MARKDOWN = `${XSS_TEXT}

<iframe src="/"></iframe><svg onload=alert(1)><style>* { display: none }</style>

[run](javascript:alert(1)) [run](JaVa&#x53;cript:alert(1)) [data](data:text/html,x)
<javascript:alert(1)> ![picture](/picture.png) [fine](https://example.com/ "a\\" onclick=\\"alert(1)")

\`\`\`"><script>alert(1)</script>
code
\`\`\`
`;
const ACTIVE_CONTENT_SELECTOR = `body :is(img, script, iframe, style, [onerror], [onload], [onclick]),
  body a[href]:not([href^="#/"], [href="https://example.com/"])`;

test.describe("with CSP bypassed", () => {
  test.use({ bypassCSP: true });

  test("escapes markup in every view", async ({ board, page, project }) => {
    const fields = {
      title: XSS_TEXT,
      category: XSS_TEXT,
      phase: XSS_TEXT,
      assigned_to: XSS_TEXT,
      tags: [XSS_TEXT],
    };
    const body = `${XSS_MARKDOWN}\n## Report\n\n${XSS_MARKDOWN}`;
    const review_items = [{ text: XSS_TEXT, resolved: false }];
    const commits = [project.commitAll(XSS_TEXT)];
    project.writeRecord("tasks", { ...fields, id: "one", body, review_items, commits });
    project.writeRecord("tasks", {
      ...fields,
      id: "two",
      depends_on: ["one"],
      waits_for: [XSS_TEXT],
    });
    project.writeRecord("tasks", {
      ...fields,
      id: "three",
      status: "done",
      completed_at: getTimestampDaysAgo(0),
    });
    project.writeRecord("notes", {
      id: "note",
      title: XSS_TEXT,
      tags: [XSS_TEXT],
      body: XSS_MARKDOWN,
    });
    project.writeFile(
      "CURRENT_PHASE.md",
      `## Now: ${XSS_TEXT}\n## Do NOT touch:\n- billing\n- \`${XSS_TEXT}\`\n`,
    );
    project.writeFile("schema.sql", `CREATE TABLE "<img src=x onerror=alert(1)>" (id int);`);
    new MockSession(project, { title: XSS_TEXT, start: getTimestampDaysAgo(0.01) })
      .addPrompt(XSS_MARKDOWN)
      .addToolCall("Bash", { command: XSS_TEXT })
      .attemptWrite("billing/<img src=x onerror=alert(1)>")
      .addAnswer(XSS_MARKDOWN)
      .endTurn();
    let alertCount = 0;
    page.on("dialog", (dialog) => dialog.dismiss().then(() => alertCount++));

    for (const route of [...VIEWS.filter((view) => view !== "workers"), "board?task=one"]) {
      await board.open(route);
      await expect(page.locator(".sheet"), route).toContainText("<img src=x");
      await expect(page.locator(ACTIVE_CONTENT_SELECTOR), route).toHaveCount(0);
    }
    const link = board.getRegion("Report").getByRole("link", { name: "fine" });
    await expect(link).toHaveAttribute("rel", "noopener noreferrer");
    await page.keyboard.press("/");
    await page.keyboard.type("onerror");
    await expect(page.getByRole("listbox")).toContainText("<img src=x");
    await expect(page.locator(ACTIVE_CONTENT_SELECTOR)).toHaveCount(0);
    expect(alertCount).toBe(0);
  });
});

test("removes the token from the URL and retains it across reloads", async ({ demo, page }) => {
  await demo.open();
  expect(page.url()).not.toContain("token");
  await page.reload();
  await expect(demo.getCard("Take card payments")).toBeVisible();
});

test("shows a hint and no data when the token is missing or invalid", async ({ demo, page }) => {
  for (const query of ["", "?token=wrong"]) {
    await page.goto(`${demo.url?.origin}/${query}`);
    await expect(demo.state).toContainText("vibe-hooks board open");
    await expect(page.getByText("does not answer")).toBeHidden();
    await expect(page.locator("body")).not.toContainText("shop");
  }
});

test("makes no cross-origin requests", async ({ demo, page }) => {
  const origins = new Set();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  for (const view of VIEWS) await demo.open(view);
  expect([...origins]).toEqual([demo.url?.origin]);
});
