// One project's cards. Optimistic updates overlay the server's list until a reload includes them.

import { encodePath, fetchJson, sendRequest } from "./api.js";
import { coalesceCalls, publish, subscribe } from "./events.js";
import { saveFields } from "./save.js";
import { isConnectionError } from "./states.js";

/** @import { Card, Status } from "./types.js" */
/** @typedef {{id: string, fields: Partial<Card>, before?: string | null, isSaved?: boolean}} PendingChange */

export class Store {
  /** @type {Card[] | undefined} in column order; undefined until the first response */
  cards;
  /** @type {string[]} */
  warnings = [];
  /** @type {unknown} the error from the last load, if it failed */
  error;

  /** @type {Card[]} */
  #serverCards = [];
  /** @type {PendingChange[]} */
  #pendingChanges = [];
  /** @type {Map<string, Card> | undefined} */
  #cardsById;
  /** @type {Promise<unknown>} */
  #writeQueue = Promise.resolve();
  #today = "";

  /**
   * @param {string} project the project key
   * @param {AbortSignal} signal
   */
  constructor(project, signal) {
    this.project = project;
    this.refresh = coalesceCalls(() => this.#loadCards());
    subscribe(["tasks", "phase"], this.refresh, signal);
    this.refresh();
  }

  /**
   * Returns the API path of `parts` within this project.
   * @param {...string} parts
   */
  buildPath(...parts) {
    return encodePath(this.project, ...parts);
  }

  /** @param {string} id */
  getCard(id) {
    this.#cardsById ??= new Map(this.cards?.map((card) => [card.id, card]));
    return this.#cardsById.get(id);
  }

  /**
   * Returns the sorted, distinct, non-empty values of `field`.
   * @param {"category" | "phase" | "assigned_to"} field
   */
  getFieldValues(field) {
    const used = new Set(this.cards?.map((card) => card[field] ?? ""));
    return [...used].filter(Boolean).sort(new Intl.Collator(undefined, { numeric: true }).compare);
  }

  /**
   * @param {Card} card
   * @param {Status} status
   * @param {string | null} before id of the card to insert before; null appends to the column
   * @param {boolean} takeOver
   */
  moveCard(card, status, before, takeOver) {
    const isFinishing = status === "done" && card.status !== "done";
    const fields = { status, ...(isFinishing && { completed_at: new Date().toISOString() }) };
    const body = { status, before, from: card.status, take_over: takeOver };
    return this.#enqueueWrite({ id: card.id, fields, before }, () =>
      sendRequest("POST", this.buildPath("tasks", card.id, "move"), body),
    );
  }

  /**
   * @param {Card} original the task as it was when editing began
   * @param {Record<string, unknown>} fields
   */
  editCard(original, fields) {
    return this.#enqueueWrite({ id: original.id, fields }, () =>
      saveFields(this.buildPath("tasks", original.id), original, fields),
    );
  }

  /**
   * Applies `change` optimistically and queues `request`. Requests are serialized to preserve the
   * order of rapid moves.
   * @param {PendingChange} change
   * @param {() => Promise<any>} request
   */
  async #enqueueWrite(change, request) {
    this.#pendingChanges.push(change);
    this.#publishCards();
    const response = this.#writeQueue.then(request);
    this.#writeQueue = response.catch(() => {});
    try {
      const saved = await response;
      change.isSaved = true;
      return saved;
    } catch (error) {
      this.#pendingChanges = this.#pendingChanges.filter((pending) => pending !== change);
      this.#publishCards();
      throw error;
    } finally {
      publish("tasks");
    }
  }

  async #loadCards() {
    const savedChanges = this.#pendingChanges.filter((change) => change.isSaved);
    try {
      /** @type {{tasks: Card[], warnings: string[], today: string}} */
      const { tasks, warnings, today } = await fetchJson(this.buildPath("cards"));
      // Views re-render a card only if its object identity changes. Reuse none after the date
      // changes, because due dates are displayed relative to today.
      const cachedCards = new Map(
        today === this.#today ? this.#serverCards.map((card) => [card.id, card]) : [],
      );
      this.#serverCards = tasks.map((card) => reuseIfUnchanged(cachedCards.get(card.id), card));
      this.#pendingChanges = this.#pendingChanges.filter(
        (change) => !savedChanges.includes(change),
      );
      this.#today = today;
      this.warnings = warnings;
      this.error = undefined;
      this.#publishCards();
    } catch (error) {
      if (this.cards && isConnectionError(error)) return;
      this.error = error;
      publish("cards");
    }
  }

  #publishCards() {
    this.cards = this.#pendingChanges.reduce(applyChange, this.#serverCards);
    this.#cardsById = undefined;
    publish("cards");
  }
}

/**
 * @param {Card | undefined} cached
 * @param {Card} fetched
 */
function reuseIfUnchanged(cached, fetched) {
  const isSame =
    cached?.revision === fetched.revision &&
    cached.held_by === fetched.held_by &&
    cached.archived === fetched.archived;
  return isSame && JSON.stringify(cached.blocked_by) === JSON.stringify(fetched.blocked_by)
    ? cached
    : fetched;
}

/**
 * @param {Card[]} cards
 * @param {PendingChange} change
 */
function applyChange(cards, { id, fields, before }) {
  const index = cards.findIndex((card) => card.id === id);
  if (index < 0) return cards;
  const changed = { ...cards[index], ...fields };
  if (before === undefined) return cards.with(index, changed);
  const otherCards = cards.toSpliced(index, 1);
  const targetIndex = otherCards.findIndex((card) => card.id === before);
  return otherCards.toSpliced(targetIndex < 0 ? otherCards.length : targetIndex, 0, changed);
}
