// Formatting of numbers, dates and text.

const DAY_MS = 86_400_000;
const OMIT_YEAR_WITHIN_DAYS = 150;
const INTEGER_FORMAT = new Intl.NumberFormat("en");
const COMPACT_FORMAT = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumFractionDigits: 1,
});
const USD_FORMAT = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** @param {number} value */
export function formatInteger(value) {
  return INTEGER_FORMAT.format(value);
}

/** @param {number} value */
export function formatCompact(value) {
  return COMPACT_FORMAT.format(value);
}

/** @param {number} usd */
export function formatUsd(usd) {
  return usd > 0 && usd < 0.005 ? "<$0.01" : USD_FORMAT.format(usd);
}

/**
 * Formats `count` with a pluralized noun: "1 task", "2 tasks".
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun, plural = `${noun}s`) {
  return `${formatInteger(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number} hours */
export function formatDuration(hours) {
  return hours < 1 ? `${Math.max(1, Math.round(hours * 60))} min` : `${Number(hours.toFixed(1))} h`;
}

/**
 * Converts `in_progress` to "In progress".
 * @param {string} identifier
 */
export function toSentenceCase(identifier) {
  return capitalize(identifier.replaceAll("_", " "));
}

/** @param {string} text */
export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Returns the local date of `time` as `YYYY-MM-DD`.
 * @param {string | Date} time
 */
export function toLocalDay(time) {
  const date = new Date(time);
  const padTwoDigits = (/** @type {number} */ part) => String(part).padStart(2, "0");
  return `${date.getFullYear()}-${padTwoDigits(date.getMonth() + 1)}-${padTwoDigits(date.getDate())}`;
}

/**
 * Returns the last `count` local dates, ending with today.
 * @param {number} count
 */
export function listRecentDays(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, index) =>
    toLocalDay(new Date(now.getFullYear(), now.getMonth(), now.getDate() - count + 1 + index)),
  );
}

/** @param {string} day */
export function countDaysUntil(day) {
  return Math.round((Date.parse(day) - Date.parse(toLocalDay(new Date()))) / DAY_MS);
}

/**
 * Formats `day` as "Mar 2". By default, adds the year beyond `OMIT_YEAR_WITHIN_DAYS`.
 * @param {string} day
 */
export function formatShortDate(
  day,
  withYear = Math.abs(countDaysUntil(day)) > OMIT_YEAR_WITHIN_DAYS,
) {
  const [year, month, date] = day.split("-").map(Number);
  return `${MONTHS[month - 1]} ${date}${withYear ? `, ${year}` : ""}`;
}

/** @param {string} day */
export function formatRelativeDate(day) {
  return { 0: "Today", 1: "Yesterday" }[-countDaysUntil(day)] ?? formatShortDate(day);
}

/** @param {string} time */
export function formatTime(time) {
  return new Date(time).toTimeString().slice(0, 5);
}

/**
 * Formats `time` as "Today 14:05", which unlike "5 minutes ago" needs no periodic update.
 * @param {string} time
 */
export function formatDateTime(time) {
  return `${formatRelativeDate(toLocalDay(time))} ${formatTime(time)}`;
}

/**
 * Splits a comma-separated list, ignoring commas inside a glob's braces.
 * @param {string} text
 */
export function parseCommaList(text) {
  return (text.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}
