// Modal dialogs: confirmations, and forms that retain their input until it is saved.

import { renderButton } from "./controls.js";
import { h } from "./dom.js";
import { formatError } from "./toast.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [value]
 * @property {"text" | "date" | "number"} [type]
 * @property {number} [rows] renders a `textarea` with this many rows
 * @property {[string, string][]} [options] renders a `select` from [value, label] pairs
 * @property {string[]} [suggestions]
 * @property {string} [hint]
 * @property {boolean} [required]
 * @property {boolean} [half] uses half of the form's width
 */

/**
 * Opens a modal dialog, which is removed from the DOM when it closes.
 * @param {string} label
 * @param {string} className CSS class
 * @param {...Child} children
 */
export function openDialog(label, className, ...children) {
  const dialog = h("dialog", { class: className, "aria-label": label }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Resolves to true on confirm, false on cancel, and undefined if Escape closes the dialog.
 * @param {{title: string, confirmLabel: string, cancelLabel?: string, variant?: string}} question
 * @param {...Child} body
 * @returns {Promise<boolean | undefined>}
 */
export function showConfirmation(
  { title, confirmLabel, cancelLabel = "Cancel", variant = "primary" },
  ...body
) {
  const buttons = [
    renderButton(cancelLabel, () => dialog.close("no")),
    renderButton(confirmLabel, () => dialog.close("yes"), { variant }),
  ];
  const dialog = openDialog(
    title,
    "",
    h("div", "dialog-body", h("h2", "", title), ...body),
    h("div", "dialog-foot", buttons),
  );
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve({ yes: true, no: false }[dialog.returnValue])),
  );
}

/**
 * Opens a form dialog. If `save` rejects, the dialog stays open and displays the error.
 * @param {object} form
 * @param {string} form.title
 * @param {Field[]} form.fields
 * @param {(values: Record<string, string>) => Promise<unknown>} form.save
 * @param {string} [form.action] label of the submit button
 * @param {unknown} [form.error] error from a previous save attempt
 */
export function openForm({ title, fields, save, action = "Save", error }) {
  const errorMessage = h("p", { class: "red", role: "alert" }, error ? formatError(error) : "");
  const submitButton = h("button", "button primary", action);
  const form = h(
    "form",
    {},
    h("div", "dialog-body", h("h2", "", title), fields.map(renderLabelledField)),
    h(
      "div",
      "dialog-foot",
      errorMessage,
      renderButton("Cancel", () => dialog.close()),
      submitButton,
    ),
  );
  const dialog = openDialog(title, "", form);
  let isUnsaved = false;
  let isSaving = false;

  form.addEventListener("input", () => {
    isUnsaved = true;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    if (event.key !== "Escape" || !isUnsaved) return;
    event.preventDefault();
    isUnsaved = false;
    errorMessage.textContent = "Not saved yet. Press Escape again to discard it.";
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    try {
      await save(
        Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])),
      );
      dialog.close();
    } catch (saveError) {
      errorMessage.textContent = formatError(saveError);
    }
    isSaving = false;
  });

  const controller = new AbortController();
  dialog.addEventListener("close", () => controller.abort());
  addEventListener(
    "beforeunload",
    (event) => {
      if (isUnsaved) event.preventDefault();
    },
    {
      signal: controller.signal,
    },
  );
}

/**
 * Creates the input for `field`, and a `datalist` of suggestions that the caller must also append.
 * @param {Field} field
 */
export function createFieldInput({
  name,
  label,
  value = "",
  type = "text",
  rows,
  options,
  suggestions,
  hint,
  required,
}) {
  const commonAttributes = {
    class: "input",
    name,
    required,
    placeholder: hint,
    "aria-label": label,
    autocomplete: "off",
  };
  const datalist =
    suggestions &&
    h(
      "datalist",
      { id: `suggested-${name}` },
      suggestions.map((suggestion) => h("option", { value: suggestion })),
    );
  const numberAttributes = type === "number" && { min: 0, step: "any" };
  let input;
  if (options) {
    const optionElements = options.map(([optionValue, text]) =>
      h("option", { value: optionValue }, text),
    );
    input = h("select", commonAttributes, optionElements);
  } else if (rows) {
    input = h("textarea", { ...commonAttributes, rows });
  } else {
    input = h("input", { ...commonAttributes, ...numberAttributes, type, list: datalist?.id });
  }
  input.value = value;
  return { input, datalist };
}

/** @param {Field} field */
function renderLabelledField(field) {
  const { input, datalist } = createFieldInput(field);
  return h(
    "label",
    field.half ? "field half" : "field",
    h("span", "", field.label),
    input,
    datalist,
  );
}
