// Zooming and panning by pointer, keys and buttons, the same in every picture.

import { button, clamp, element, refill } from "./dom.js";

const ZOOM_STEP = 1.6;
const PAN_STEP = 60;
const DRAG_THRESHOLD = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function pointIn(node, event) {
  const box = node.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/** `view` has zoom(factor, x, y), where the point may be left out, pan(dx, dy) and fit(). */
export function steer(node, view) {
  const turn = (event) => {
    if (event.ctrlKey || event.metaKey)
      view.zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 120), ...pointIn(node, event));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      view.pan(event.deltaX || event.deltaY, 0);
    else return;
    event.preventDefault();
  };
  node.addEventListener("wheel", turn, { passive: false });
  node.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "+" || event.key === "=") view.zoom(ZOOM_STEP);
    else if (event.key === "-") view.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") view.fit();
    else if (event.key in ARROWS) view.pan(...ARROWS[event.key].map((sign) => sign * PAN_STEP));
    else return;
    event.preventDefault();
  });
  onDrag(node, (dx, dy) => view.pan(-dx, -dy));
}

/** A drag is not also a click. */
export function onDrag(node, moved) {
  let last = null;
  let dragging = false;
  node.addEventListener("pointerdown", (event) => {
    last = event.button === 0 ? event : null;
    dragging = false;
  });
  node.addEventListener("pointermove", (event) => {
    if (!last || !event.buttons) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!dragging && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
    node.setPointerCapture(event.pointerId);
    [last, dragging] = [event, true];
    moved(dx, dy);
  });
  node.addEventListener("pointerup", () => (last = null));
  const swallow = (event) => {
    if (dragging) event.stopImmediatePropagation();
    dragging = false;
  };
  node.addEventListener("click", swallow, true);
}

export function zoomButtons(view) {
  return element(
    "span",
    { class: "buttons" },
    button("−", "Zoom out (-)", () => view.zoom(1 / ZOOM_STEP)),
    button("+", "Zoom in (+, or Ctrl and the wheel)", () => view.zoom(ZOOM_STEP)),
    button("Fit", "Show everything (0)", () => view.fit()),
  );
}

const tip = element("div", { class: "tip", role: "status", hidden: "" });

/** The first line is the heading. */
export function showTip(lines, x, y) {
  document.body.append(
    refill(
      tip,
      lines.filter(Boolean).map((line) => element("div", {}, line)),
    ),
  );
  tip.hidden = false;
  tip.style.left = "0";
  const below = y + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(x + 12, 4, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${below ? y + 16 : y - 12 - tip.offsetHeight}px`;
}

export function hideTip() {
  tip.hidden = true;
}
