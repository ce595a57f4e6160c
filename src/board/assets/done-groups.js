// Groups the Done column by completion date, category or phase.

import { getCompletionTime } from "./badges.js";
import { formatRelativeDate, toLocalDay } from "./format.js";

/** @import { Card } from "./types.js" */
/** @typedef {{group: string, label: string, count: number, isOpen: boolean}} GroupHeading */

export const GROUPINGS = [
  { value: "date", label: "By date" },
  { value: "category", label: "By category" },
  { value: "phase", label: "By phase" },
];

/**
 * Avoids parsing every date again on each move.
 * @type {WeakMap<Card, {time: number, day: string}>}
 */
const completionCache = new WeakMap();

/**
 * Returns group headings, each followed by its cards, newest first.
 * @param {Card[]} cards
 * @param {string} grouping
 * @param {Set<string>} collapsedGroups keys of the groups whose cards are omitted
 * @returns {(Card | GroupHeading)[]}
 */
export function groupDoneCards(cards, grouping, collapsedGroups) {
  const field = grouping === "category" || grouping === "phase" ? grouping : undefined;
  const newestFirst = cards.toSorted((a, b) => getCompletion(b).time - getCompletion(a).time);
  const groups = Map.groupBy(newestFirst, (card) =>
    field ? (card[field] ?? "") : getCompletion(card).day,
  );
  const sortedGroups = [...groups].sort(([a], [b]) => Number(!a) - Number(!b));
  return sortedGroups.flatMap(([name, members]) => {
    const group = `${grouping}/${name}`;
    const label = formatGroupLabel(name, grouping);
    const isOpen = !collapsedGroups.has(group);
    return [{ group, label, count: members.length, isOpen }, ...(isOpen ? members : [])];
  });
}

/** @param {Card} card */
function getCompletion(card) {
  let completion = completionCache.get(card);
  if (!completion) {
    const time = getCompletionTime(card);
    completion = time ? { time: Date.parse(time), day: toLocalDay(time) } : { time: 0, day: "" };
    completionCache.set(card, completion);
  }
  return completion;
}

/**
 * @param {string} name a category, phase or date; empty if the cards have none
 * @param {string} grouping
 */
function formatGroupLabel(name, grouping) {
  if (!name) return `No ${grouping}`;
  return grouping === "category" || grouping === "phase" ? name : formatRelativeDate(name);
}
