// SVG viewport for diagrams, with scrolling, panning, zooming and edge highlighting.

import { renderIconButton } from "./controls.js";
import { findClosest, h, queryAll, s, setChildren } from "./dom.js";

const PADDING = 44;
const MIN_SCALE = 0.1;
const READABLE_SCALE = 0.7;
const MAX_SCALE = 2;
const ZOOM_FACTOR = 1.25;

export class Canvas {
  #svg = s("svg");
  #size = { width: 0, height: 0 };
  /** @type {number | undefined} undefined until the user zooms */
  #userScale;
  #scale = 1;
  #scroller;

  /** @param {string} label */
  constructor(label) {
    this.#scroller = h(
      "div",
      { class: "canvas", role: "group", "aria-label": label, tabindex: 0 },
      this.#svg,
    );
    const zoomControls = h(
      "div",
      "zoom",
      renderIconButton("minus", "Zoom out", () => this.#zoomTo(this.#scale / ZOOM_FACTOR)),
      renderIconButton("plus", "Zoom in", () => this.#zoomTo(this.#scale * ZOOM_FACTOR)),
      renderIconButton("fit", "Fit to the window", () => this.#zoomTo(this.#computeFitScale())),
    );
    this.element = h("div", "canvas-frame", this.#scroller, zoomControls);
    this.#addEventListeners();
  }

  /**
   * Renders `elements` in `container`. Nodes need `data-key`; edges need `data-from` and `data-to`.
   * @param {HTMLElement} container
   * @param {{width: number, height: number}} size
   * @param {SVGElement[]} elements
   */
  render(container, { width, height }, elements) {
    if (this.element.parentNode !== container) setChildren(container, this.element);
    this.#size = { width: width + 2 * PADDING, height: height + 2 * PADDING };
    this.#svg.setAttribute(
      "viewBox",
      `${-PADDING} ${-PADDING} ${this.#size.width} ${this.#size.height}`,
    );
    setChildren(this.#svg, elements);
    this.#applyScale(this.#userScale ?? Math.max(READABLE_SCALE, this.#computeFitScale()));
  }

  #addEventListeners() {
    const scroller = this.#scroller;
    scroller.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) {
        scroller.scrollBy(-event.movementX, -event.movementY);
      }
    });
    /** @param {WheelEvent} event a touchpad pinch is a wheel event with `ctrlKey` set */
    const handlePinch = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoomTo(this.#scale * ZOOM_FACTOR ** Math.max(-1, Math.min(1, -event.deltaY / 30)));
    };
    scroller.addEventListener("wheel", handlePinch, { passive: false });
    /** @param {Event} event */
    const highlightEdges = (event) => {
      const key = findClosest(event.target, ".node")?.dataset.key;
      for (const edge of queryAll(this.#svg, ".edge")) {
        edge.classList.toggle("lit", edge.dataset.from === key || edge.dataset.to === key);
      }
    };
    scroller.addEventListener("pointerover", highlightEdges);
    scroller.addEventListener("focusin", highlightEdges);
  }

  #computeFitScale() {
    const { clientWidth, clientHeight } = this.#scroller;
    return Math.min(
      1,
      (clientWidth - 1) / this.#size.width,
      (clientHeight - 1) / this.#size.height,
    );
  }

  /** @param {number} requestedScale */
  #zoomTo(requestedScale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#scroller;
    this.#userScale = Math.max(MIN_SCALE, Math.min(MAX_SCALE, requestedScale));
    const scaleRatio = this.#userScale / this.#scale;
    this.#applyScale(this.#userScale);
    /** @type {(scrolled: number, view: number) => number} */
    const scaleScrollOffset = (scrollOffset, viewportSize) =>
      (scrollOffset + viewportSize / 2) * scaleRatio - viewportSize / 2;
    this.#scroller.scrollTo(
      scaleScrollOffset(scrollLeft, clientWidth),
      scaleScrollOffset(scrollTop, clientHeight),
    );
  }

  /** @param {number} scale */
  #applyScale(scale) {
    this.#scale = scale;
    this.#svg.setAttribute("width", String(this.#size.width * scale));
    this.#svg.setAttribute("height", String(this.#size.height * scale));
  }
}

const measureContext = /** @type {CanvasRenderingContext2D} */ (h("canvas").getContext("2d"));
/** @type {Map<string, string>} */
const fontCache = new Map();

/**
 * Returns the width of `text` in pixels. SVG neither wraps nor clips text.
 * @param {string} text
 * @param {"sans" | "mono"} fontFamily
 */
export function measureTextWidth(text, fontFamily) {
  if (!fontCache.has(fontFamily)) {
    const style = getComputedStyle(document.body);
    fontCache.set(
      fontFamily,
      `${fontFamily === "sans" ? "500 0.8125rem" : "0.75rem"} ${style.getPropertyValue(`--${fontFamily}`)}`,
    );
  }
  measureContext.font = fontCache.get(fontFamily) ?? "";
  return measureContext.measureText(text).width;
}

/**
 * Truncates `text` with an ellipsis to fit `width` pixels.
 * @param {string} text
 * @param {number} width
 * @param {"sans" | "mono"} fontFamily
 */
export function truncateToWidth(text, width, fontFamily) {
  if (measureTextWidth(text, fontFamily) <= width) return text;
  const characters = [...text].slice(0, width / 3);
  while (characters.length > 0 && measureTextWidth(`${characters.join("")}…`, fontFamily) > width) {
    characters.pop();
  }
  return `${characters.join("").trimEnd()}…`;
}

/**
 * Wraps sans-serif `text` at a word boundary into two lines, each truncated to `width`.
 * @param {string} text
 * @param {number} width
 */
export function wrapToTwoLines(text, width) {
  const words = text.split(" ");
  let wordCount = 1;
  while (
    wordCount < words.length &&
    measureTextWidth(words.slice(0, wordCount + 1).join(" "), "sans") <= width
  ) {
    wordCount++;
  }
  return [words.slice(0, wordCount), words.slice(wordCount)].map((line) =>
    truncateToWidth(line.join(" "), width, "sans"),
  );
}
