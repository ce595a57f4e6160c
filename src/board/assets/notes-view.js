// Notes view: lists, creates, edits, supersedes and deletes notes.

import { confirmDeletion } from "./actions.js";
import { canEdit, fetchJson, sendRequest } from "./api.js";
import {
  renderDefinition,
  renderLinkRows,
  renderPathList,
  renderSection,
  renderSessionLink,
} from "./components.js";
import { matchesAllWords, renderButton, renderFilterInput, renderIconButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { h, renderMarkdownHtml, setChildren } from "./dom.js";
import { publish } from "./events.js";
import { capitalize, formatRelativeDate, parseCommaList, toLocalDay } from "./format.js";
import { renderIcon } from "./icons.js";
import { MasterDetail, renderBackLink } from "./master-detail.js";
import { renderMenuButton } from "./menu.js";
import { navigateTo } from "./route.js";
import { saveFields } from "./save.js";
import { renderEmptyState, renderWarnings, watchResource } from "./states.js";
import { showError, showToast } from "./toast.js";

/** @import { Store } from "./store.js" */
/** @import { Note, NoteDetail } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

const KINDS = ["decision", "architecture", "constraint", "pattern", "convention"];

/** @param {ViewContext} context */
export function mountNotesView({ store, toolbar, content, signal }) {
  const warningArea = h("div");
  const body = h("div", "content");
  const kindMenu = h("div", "tools");
  const renderNewNoteButton = () =>
    canEdit &&
    renderButton("New note", () => addNote(store), { variant: "primary", iconName: "plus" });
  const filter = { text: "", kind: "" };
  /** @type {Note[] | undefined} */
  let notes;

  const panes = new MasterDetail({
    itemName: "note",
    signal,
    renderEntry: renderNoteEntry,
    mountDetail: (id, container, signal) =>
      watchResource(
        { container, signal, topics: ["notes", "tasks"] },
        () => fetchJson(store.buildPath("notes", id)),
        (note) => setChildren(container, renderNote(store, note)),
      ),
  });

  const render = (change = {}) => {
    const { text, kind } = Object.assign(filter, change);
    const getOptions = () =>
      ["", ...KINDS].map((value) => ({ value, label: capitalize(value || "any") }));
    const menu = {
      label: "Kind",
      className: kind ? "button quiet set" : "button quiet",
      getOptions,
      selected: kind,
    };
    setChildren(
      kindMenu,
      renderMenuButton(
        { ...menu, onSelect: (value) => render({ kind: value }) },
        capitalize(kind || "kind"),
        renderIcon("down"),
      ),
    );
    if (!notes) return;
    if (notes.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "notes",
          "No notes yet",
          "Record a decision or a convention, and the agent is reminded of it when it edits the files that it names.",
          renderNewNoteButton(),
        ),
      );
    }
    const filteredNotes = notes.filter(
      (note) =>
        (!kind || note.kind === kind) &&
        matchesAllWords(text, [note.id, note.title, note.text, note.why, ...note.tags]),
    );
    if (filteredNotes.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "filter",
          "No note matches",
          "Loosen the filters, or search everything with `/`.",
        ),
      );
    }
    panes.setItems(body, filteredNotes);
  };

  setChildren(
    toolbar,
    h(
      "div",
      "filters",
      renderFilterInput("Filter notes", (text) => render({ text })),
      kindMenu,
    ),
    renderNewNoteButton(),
  );
  setChildren(content, warningArea, body);
  render();
  watchResource(
    { container: body, signal, topics: ["notes"] },
    () => fetchJson(store.buildPath("notes")),
    (/** @type {{notes: Note[], warnings: string[]}} */ response) => {
      notes = response.notes
        .toReversed()
        .sort((a, b) => Number(isSuperseded(a)) - Number(isSuperseded(b)));
      setChildren(warningArea, renderWarnings(response.warnings));
      render();
    },
  );
}

/** @param {Note} note */
const isSuperseded = (note) => note.superseded_by.length > 0;

/** @param {Note} note */
function renderNoteEntry(note) {
  const day = note.created_at && h("span", "push", formatRelativeDate(toLocalDay(note.created_at)));
  return [
    h("span", isSuperseded(note) ? "clip muted" : "clip", note.title),
    h("span", "row muted small", renderKindBadge(note), isSuperseded(note) && "Superseded", day),
  ];
}

/** @param {Note} note */
function renderKindBadge({ kind }) {
  return h("span", `row tight series-${KINDS.indexOf(kind)}`, h("span", "dot"), capitalize(kind));
}

/**
 * @param {Store} store
 * @param {NoteDetail} note
 */
function renderNote(store, note) {
  const { html, files, created_at: created } = note;
  const actions = canEdit && [
    renderButton("Supersede", () => addNote(store, note), { variant: "quiet" }),
    renderIconButton("edit", "Edit note", () => editNote(store, note)),
    renderIconButton("trash", "Delete note", () => deleteNote(store, note).catch(showError)),
  ];
  const byline = [note.created_by, created && formatRelativeDate(toLocalDay(created)), note.phase]
    .filter(Boolean)
    .join(" · ");
  const links = [
    ...renderLinkRows(store, note),
    ...renderDefinition(
      "Sessions",
      note.sessions.map((id) => renderSessionLink(id)),
    ),
  ];
  return h(
    "article",
    "",
    renderBackLink("All notes"),
    h(
      "header",
      "stack",
      h(
        "div",
        "row muted small",
        renderKindBadge(note),
        h("span", "mono", note.id),
        isSuperseded(note) && h("span", "badge amber", "Superseded"),
        h("div", "row gapless push", actions),
      ),
      h("h2", "", note.title),
      h(
        "div",
        "row wrap muted small",
        byline,
        note.tags.map((tag) => h("span", "chip", tag)),
      ),
    ),
    html.text && renderMarkdownHtml(html.text),
    html.why && renderSection("Why", null, renderMarkdownHtml(html.why)),
    html.revisit && renderSection("Revisit when", null, renderMarkdownHtml(html.revisit)),
    html.sections && renderMarkdownHtml(html.sections),
    files.length > 0 && renderSection("Applies to", null, renderPathList(files)),
    links.length > 0 && renderSection("Links", null, h("dl", "links", links)),
  );
}

/**
 * @param {Store} store
 * @param {Note} [superseded] the note that the new one supersedes
 */
function addNote(store, superseded) {
  const initialValues = superseded
    ? { kind: superseded.kind, tags: superseded.tags, files: superseded.files }
    : {};
  openNoteForm(
    superseded ? `Supersede “${superseded.title}”` : "New note",
    initialValues,
    async (fields) => {
      const { id } = await sendRequest("POST", store.buildPath("notes"), {
        ...fields,
        supersedes: superseded ? [superseded.id] : [],
      });
      navigateTo({ item: id });
    },
  );
}

/**
 * @param {Store} store
 * @param {Note} note
 */
function editNote(store, note) {
  openNoteForm("Edit note", note, (fields) =>
    saveFields(store.buildPath("notes", note.id), note, fields),
  );
}

/**
 * @param {Store} store
 * @param {Note} note
 */
async function deleteNote(store, note) {
  if (!(await confirmDeletion(note.title))) return;
  await sendRequest("DELETE", store.buildPath("notes", note.id));
  navigateTo({ item: "" });
  publish("notes");
  showToast(`Deleted ${note.id}`);
}

/**
 * @param {string} title
 * @param {Partial<Note>} note
 * @param {(fields: Record<string, unknown>) => Promise<unknown>} save
 */
function openNoteForm(title, note, save) {
  openForm({
    title,
    fields: [
      { name: "title", label: "Title", value: note.title, required: true },
      {
        name: "kind",
        label: "Kind",
        half: true,
        value: note.kind ?? KINDS[0],
        options: KINDS.map((kind) => [kind, capitalize(kind)]),
      },
      {
        name: "tags",
        label: "Tags",
        half: true,
        value: note.tags?.join(", "),
        hint: "With commas between",
      },
      { name: "text", label: "Text", rows: 5, value: note.text, hint: "Markdown" },
      { name: "why", label: "Why", rows: 2, value: note.why },
      { name: "revisit", label: "Revisit when", rows: 1, value: note.revisit },
      {
        name: "files",
        label: "Files",
        value: note.files?.join(", "),
        hint: "Paths, folders or globs that it applies to",
      },
    ],
    save: async (values) => {
      await save({
        ...values,
        tags: parseCommaList(values.tags),
        files: parseCommaList(values.files),
      });
      publish("notes");
    },
  });
}
