// The source pane of a page that stands alone. Only the lines in view exist as elements.

import { button, element, refill } from "./dom.js";

const LINE_HEIGHT = 18;
const DOUBLE_CLICK_MS = 500;

export function sourcePane(name, text, picked) {
  const lines = text.split(/\r\n?|\n/);
  const shown = element("div", { class: "lines" });
  const sheet = element("div", {}, shown);
  const scroller = element("div", { class: "scroller", tabindex: 0, scroll: draw }, sheet);
  const title = element("span", { class: "grow" });
  const close = button("×", "Close the source (Esc)", () => {
    clearTimeout(opening);
    pane.hidden = true;
  });
  const bar = element("div", { class: "bar" }, title, close);
  const pane = element("aside", { class: "source", "aria-label": "Source" }, bar, scroller);
  let opening;
  let current = 0;

  function draw() {
    const first = Math.floor(scroller.scrollTop / LINE_HEIGHT);
    const rows = lines.slice(first, first + Math.ceil(scroller.clientHeight / LINE_HEIGHT) + 1).map((line, index) => {
      const at = first + index + 1;
      const attributes = { class: at === current ? "current" : null, click: () => pick(at) };
      return element("div", attributes, element("span", {}, at), line);
    });
    refill(shown, rows).style.top = `${first * LINE_HEIGHT}px`;
  }

  function mark(line) {
    current = line;
    title.textContent = `${name}:${line}`;
    draw();
  }

  function pick(line) {
    if (!getSelection().isCollapsed) return;
    mark(line);
    picked(line);
  }

  sheet.style.height = `${lines.length * LINE_HEIGHT}px`;
  new ResizeObserver(draw).observe(scroller);
  document.addEventListener("keydown", (event) => event.key === "Escape" && close.click());
  document.addEventListener("reveal", ({ detail: line }) => {
    const open = () => {
      pane.hidden = false;
      scroller.scrollTo(0, (line - 0.5) * LINE_HEIGHT - scroller.clientHeight / 2);
      mark(line);
      picked(line);
    };
    // Opening moves the picture, which must not happen between two clicks on it.
    clearTimeout(opening);
    if (pane.hidden) opening = setTimeout(open, DOUBLE_CLICK_MS);
    else open();
  });
  // Where there is room beside the picture, it is open from the start, so that a click moves nothing.
  pane.hidden = !matchMedia("(width >= 1300px)").matches;
  title.textContent = name;
  return pane;
}
