// DOM helpers. Strings always become text nodes; only `renderMarkdownHtml` parses HTML. `h` and `s`
// follow the hyperscript convention.

/** @typedef {Node | string | number | false | null | undefined} ChildValue */
/** @typedef {ChildValue | ChildValue[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Creates an HTML element. A function attribute, such as `onclick`, becomes an event listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes] a string sets `class`
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/**
 * Creates an SVG element. The parameters are those of `h`.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes]
 * @param {...Child} children
 */
export function s(tag, attributes, ...children) {
  return populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

/**
 * Wraps `html`, which the server rendered from Markdown. Headings get ARIA level 3, below the
 * page's own.
 * @param {string} html
 */
export function renderMarkdownHtml(html) {
  const element = h("div", "prose");
  element.innerHTML = html;
  for (const heading of queryAll(element, "h1, h2, h3, h4, h5, h6")) heading.ariaLevel = "3";
  for (const checkbox of queryAll(element, "input")) {
    checkbox.ariaLabel = checkbox.parentElement?.textContent ?? "";
  }
  for (const link of element.querySelectorAll("a")) {
    // Relative links and anchors have no target on this server, so keep only their content.
    if (!/^(https?|mailto):/i.test(link.getAttribute("href") ?? "")) {
      link.replaceWith(...link.childNodes);
    }
    link.target = "_blank";
    link.rel = "noopener noreferrer";
  }
  return element;
}

/**
 * Replaces the children of `parent`. Elements with a `data-key` retain focus and `open` state.
 * @param {Element} parent
 * @param {...Child} children
 */
export function setChildren(parent, ...children) {
  const focusedKey = getFocusedKey(parent);
  const queryDetails = () =>
    /** @type {HTMLDetailsElement[]} */ (queryAll(parent, "details[data-key]"));
  const openByKey = new Map(queryDetails().map((details) => [details.dataset.key, details.open]));
  parent.replaceChildren(...toNodes(children));
  for (const details of queryDetails()) {
    details.open = openByKey.get(details.dataset.key) ?? details.open;
  }
  focusByKey(parent, focusedKey);
}

/**
 * Returns the `data-key` of the focused element, if it is inside `parent`.
 * @param {Element} parent
 */
export function getFocusedKey(parent) {
  const active = document.activeElement;
  return parent.contains(active) ? findClosest(active, "[data-key]")?.dataset.key : undefined;
}

/**
 * @param {Element} parent
 * @param {string | undefined} key
 */
export function focusByKey(parent, key) {
  if (key === undefined) return;
  const selector = `[data-key="${CSS.escape(key)}"]`;
  queryAll(parent, `${selector}:not(details), ${selector} > summary`)[0]?.focus({
    preventScroll: true,
  });
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
export function queryAll(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * @param {EventTarget | null} target
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function findClosest(target, selector) {
  return target instanceof Element ? target.closest(selector) : null;
}

/**
 * Calls `onResize` after the first layout of `element` and whenever its size changes.
 * @param {Element} element
 * @param {() => void} onResize
 */
export function observeResize(element, onResize) {
  new ResizeObserver(() => {
    if (element.isConnected) onResize();
  }).observe(element);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {string | Attributes | undefined} attributes
 * @param {Child[]} children
 */
function populateElement(element, attributes, children) {
  const attributeMap =
    typeof attributes === "string" ? { class: attributes || null } : (attributes ?? {});
  for (const [name, value] of Object.entries(attributeMap)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === null || value === undefined) continue;
    else if (typeof value !== "boolean" || name.startsWith("aria-")) {
      element.setAttribute(name, String(value));
    } else element.toggleAttribute(name, value);
  }
  for (const node of toNodes(children)) element.append(node);
  return element;
}

/** @param {Child[]} children */
function toNodes(children) {
  return children
    .flat()
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : String(child)));
}
