// Click-to-edit values. Enter or blur saves; Escape cancels.

import { createFieldInput, openForm } from "./dialog.js";
import { h } from "./dom.js";

/** @import { Field } from "./dialog.js" */
/** @import { Child } from "./dom.js" */

/**
 * @param {() => Field} getField called when editing begins
 * @param {(value: string) => Promise<unknown>} save
 * @param {string} label
 * @param {...Child} content
 */
export function renderInlineEditor(getField, save, label, ...content) {
  const valueButton = h(
    "button",
    { type: "button", class: "value", title: `Edit ${label.toLowerCase()}`, "data-key": label },
    ...content,
  );
  valueButton.addEventListener("click", () => startEditing(valueButton, getField(), save));
  return valueButton;
}

/**
 * Returns true if `element` contains an open editor or menu, which re-rendering would destroy. A
 * bubbling `editend` event fires when it closes.
 * @param {Element} element
 */
export function isBeingEdited(element) {
  return element.querySelector('.editing, [aria-haspopup][aria-expanded="true"]') !== null;
}

/**
 * @param {HTMLElement} valueButton
 * @param {Field} field
 * @param {(value: string) => Promise<unknown>} save
 */
function startEditing(valueButton, field, save) {
  const { input, datalist } = createFieldInput(field);
  const editor = h("div", "editing", input, datalist);
  let isFinished = false;

  /** @param {boolean} shouldSave */
  const finishEditing = (shouldSave) => {
    if (isFinished) return;
    isFinished = true;
    const newValue = input.value.trim();
    // An incomplete date has an empty `value`; saving that would clear the stored date.
    const hasChanged = shouldSave && !input.validity.badInput && newValue !== (field.value ?? "");
    const hadFocus = document.activeElement === input;
    editor.replaceWith(valueButton);
    if (hadFocus) valueButton.focus();
    if (hasChanged) {
      save(newValue).catch((error) => openRetryForm({ ...field, value: newValue }, save, error));
    }
    valueButton.dispatchEvent(new Event("editend", { bubbles: true }));
  };

  editor.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    if (event.key === "Escape" || input.reportValidity()) finishEditing(event.key === "Enter");
  });
  // Defer until the new element has focus, because saving triggers a re-render.
  editor.addEventListener("focusout", () =>
    setTimeout(() => {
      if (document.activeElement !== input) finishEditing(true);
    }),
  );
  valueButton.replaceWith(editor);
  input.focus();
  if (input instanceof HTMLInputElement) input.select();
}

/**
 * Opens a form with the value that failed to save, so that the input is not lost.
 * @param {Field} field
 * @param {(value: string) => Promise<unknown>} save
 * @param {unknown} error
 */
function openRetryForm(field, save, error) {
  openForm({
    title: "Not saved",
    fields: [field],
    error,
    save: (values) => save(values[field.name]),
  });
}
