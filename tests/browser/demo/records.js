// The demo project's tasks and notes.

import { getDateInDays, getTimestampDaysAgo } from "../support/time.js";

export const PHASE_BEGAN_DAYS_AGO = 12;

const TOTALS_BODY = `Show one total that the customer can check line by line.

## Report

\`totals()\` now returns the **subtotal, tax and shipping** separately, all in cents.

- Tax is rounded once per order, not per line
- Shipping is free above the threshold in \`config/shop.toml\`

| Case | Before | After |
|---|---|---|
| Three items at 19% | 35.71 | 35.70 |
| Empty cart | error | 0.00 |`;

export const OPEN_TASKS = [
  {
    id: "w7hq2nd",
    status: "backlog",
    priority: "low",
    category: "catalogue",
    title: "Wish lists for signed-in customers",
  },
  {
    id: "g4tz8ke",
    status: "backlog",
    priority: "medium",
    category: "checkout",
    title: "Gift cards and discount codes",
    depends_on: ["p9cw3ra"],
  },
  {
    id: "c2vm6xs",
    status: "backlog",
    priority: "low",
    category: "checkout",
    title: "Prices in the visitor's currency",
    waits_for_phase: "PHASE_PMF01",
  },
  {
    id: "b8rj5fy",
    status: "backlog",
    priority: "medium",
    category: "email",
    title: "Remind customers of abandoned carts",
    depends_on: ["r3nd7qb"],
  },
  {
    id: "h6ya4pw",
    status: "todo",
    priority: "critical",
    category: "checkout",
    title: "Verify the signature of payment webhooks",
    due: getDateInDays(1),
    depends_on: ["p9cw3ra"],
  },
  {
    id: "r3nd7qb",
    status: "todo",
    priority: "high",
    category: "email",
    title: "Send a receipt after each order",
    due: getDateInDays(5),
    depends_on: ["p9cw3ra", "e5kb9tu"],
  },
  {
    id: "s2fx8mc",
    status: "todo",
    priority: "medium",
    category: "cart",
    title: "Warn when an item runs out of stock",
    due: getDateInDays(8),
    depends_on: ["m4qe7zh"],
  },
  {
    id: "d9ug3vk",
    status: "todo",
    priority: "medium",
    category: "email",
    title: "Set up the sending domain",
    waits_for: ["DNS access"],
  },
  {
    id: "n5zp2jt",
    status: "todo",
    priority: "low",
    category: "catalogue",
    title: "Order history page",
    depends_on: ["h6ya4pw"],
  },
  {
    id: "p9cw3ra",
    status: "in_progress",
    priority: "high",
    category: "checkout",
    title: "Take card payments at checkout",
    due: getDateInDays(2),
    depends_on: ["t8dk4wn"],
    lines_added: 214,
    lines_removed: 18,
    cost_usd: 3.42,
    files: ["src/checkout/"],
  },
  {
    id: "a7mv5ge",
    status: "in_progress",
    priority: "medium",
    category: "checkout",
    title: "Validate the shipping address",
    due: getDateInDays(-1),
    lines_added: 63,
    lines_removed: 4,
    cost_usd: 0.88,
  },
  {
    id: "t8dk4wn",
    status: "review",
    priority: "high",
    category: "cart",
    title: "Add tax and shipping to the total",
    depends_on: ["m4qe7zh"],
    lines_added: 186,
    lines_removed: 41,
    cost_usd: 2.17,
    tokens: 1_840_000,
    actual_hours: 1.4,
    tags: ["pricing"],
    files: ["src/cart/totals.ts"],
    notes: ["k2cents"],
    body: TOTALS_BODY,
    review_items: [
      { text: "Rounding matches the invoice", resolved: true },
      { text: "Orders that ship abroad", resolved: false },
      { text: "The total is read out by screen readers", resolved: false },
    ],
  },
  {
    id: "e5kb9tu",
    status: "review",
    priority: "medium",
    category: "email",
    title: "Plain-text and HTML email layouts",
    lines_added: 142,
    lines_removed: 0,
    cost_usd: 1.05,
    review_items: [{ text: "Readable in dark mode", resolved: false }],
  },
];

/** @type {[id: string, daysAgo: number, category: string, lines: number, title: string][]} */
const DONE_TASK_ROWS = [
  ["m4qe7zh", 0.02, "cart", 238, "Keep a guest's cart after sign-in"],
  ["f3jw6ba", 0.04, "cart", 74, "Change quantities without a reload"],
  ["y6sn2dr", 1, "checkout", 321, "Checkout form with three steps"],
  ["u2hc9xp", 2, "cart", 156, "Cart drawer on every page"],
  ["q8ta5mf", 5, "checkout", 97, "Orders and payments tables"],
  ["z4ep7kv", 6, "cart", 188, "Store carts on the server"],
  ["j7rb3ys", 9, "email", 52, "Catch outgoing mail in development"],
  ["v5gd8nc", 14, "catalogue", 412, "Product search with filters"],
  ["x9mk4he", 16, "accounts", 265, "Password reset by email"],
  ["k6wf2qt", 19, "accounts", 348, "Sign up and sign in"],
  ["b3zu7ja", 22, "catalogue", 290, "Product and category pages"],
  ["d4py6sg", 26, "catalogue", 131, "Import products from a spreadsheet"],
];

export const DONE_TASKS = DONE_TASK_ROWS.map(([id, days, category, lines, title]) => ({
  id,
  title,
  category,
  status: "done",
  priority: lines > 300 ? "high" : "medium",
  phase: days > PHASE_BEGAN_DAYS_AGO ? "PHASE_MVP01" : "PHASE_MVP02",
  created_at: getTimestampDaysAgo(days + 3),
  completed_at: getTimestampDaysAgo(days),
  lines_added: lines,
  lines_removed: Math.round(lines / 7),
  cost_usd: Math.round(lines * 1.3) / 100,
}));

export const NOTES = [
  {
    id: "f7float",
    kind: "decision",
    title: "Prices are decimal strings",
    created_at: getTimestampDaysAgo(24),
    body: "Parsed where they are used.",
  },
  {
    id: "c5cards",
    kind: "constraint",
    title: "Card numbers never reach our servers",
    created_at: getTimestampDaysAgo(10),
    files: ["src/checkout/"],
    body: "The provider's form returns a token.\n\n## Why\n\nIt keeps the shop out of scope for card audits.",
  },
  {
    id: "s8carts",
    kind: "architecture",
    title: "Carts live on the server",
    created_at: getTimestampDaysAgo(7),
    body: "The cookie holds only the cart's id.",
  },
  {
    id: "k2cents",
    kind: "decision",
    title: "Money is stored in cents",
    created_at: getTimestampDaysAgo(3),
    supersedes: ["f7float"],
    tags: ["pricing"],
    files: ["src/cart/", "src/checkout/"],
    phase: "PHASE_MVP02",
    body: "Every amount is an integer, and its name ends in `_cents`. Only the templates divide by 100.\n\n## Why\n\nSumming floats put totals a cent off the invoice.\n\n## Revisit when\n\nWe sell in a currency that has no cents.",
  },
];
