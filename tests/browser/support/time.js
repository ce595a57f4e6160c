// Timestamps relative to the current time, so that fixtures do not expire.

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** @param {number} days */
export function getTimestampDaysAgo(days) {
  return new Date(Date.now() - days * DAY_MS).toISOString();
}

/**
 * Returns the local date `days` from today as `YYYY-MM-DD`.
 * @param {number} days
 */
export function getDateInDays(days) {
  const date = new Date();
  date.setDate(date.getDate() + days);
  return date.toLocaleDateString("sv");
}
