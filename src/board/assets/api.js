// HTTP client for the API. An exported page reads from its embedded snapshot instead.

import { readStorage, writeStorage } from "./storage.js";

/** @import { Conflict } from "./types.js" */

const snapshotJson = document.getElementById("snapshot")?.textContent;

/** @type {{generated_at: string, routes: Record<string, unknown>} | undefined} */
export const snapshot = snapshotJson ? JSON.parse(snapshotJson) : undefined;
export const canEdit = !snapshot;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status HTTP status, or 0 if the server did not respond
   * @param {Conflict[]} [conflicts]
   */
  constructor(message, status, conflicts = []) {
    super(message);
    this.status = status;
    this.conflicts = conflicts;
  }
}

/** Moves the `token` query parameter into storage, so that copied links do not contain it. */
export function storeTokenFromUrl() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  writeStorage("token", token);
  history.replaceState(null, "", location.pathname + location.hash);
}

export function getToken() {
  return readStorage("token") ?? "";
}

/**
 * @param {string} path relative to `/api/`
 * @returns {Promise<any>}
 */
export async function fetchJson(path) {
  if (!snapshot) return sendRequest("GET", path);
  const key = decodeURIComponent(path);
  if (Object.hasOwn(snapshot.routes, key)) return snapshot.routes[key];
  throw new ApiError("this is not in the snapshot", 404);
}

/**
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} method
 * @param {string} path relative to `/api/`
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function sendRequest(method, path, body) {
  const headers = {
    Authorization: `Bearer ${getToken()}`,
    ...(body && { "Content-Type": "application/json" }),
  };
  const response = await fetch(`/api/${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new ApiError("the board's server does not answer; start it with `vibe-hooks board`", 0);
  });
  if (response.ok) return response.json();
  if (response.status === 401) {
    throw new ApiError(
      "this page's token is missing or out of date; run `vibe-hooks board open`",
      401,
    );
  }
  const errorBody = await response.json().catch(() => ({}));
  throw new ApiError(
    errorBody.error ?? `the server answered ${response.status}`,
    response.status,
    errorBody.conflicts,
  );
}

/**
 * Percent-encodes `segments` and joins them with slashes.
 * @param {...string} segments
 */
export function encodePath(...segments) {
  return segments.map(encodeURIComponent).join("/");
}
