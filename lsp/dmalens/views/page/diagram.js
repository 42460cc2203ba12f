// A drawing that can be zoomed and panned, in which pointing at a part lights up those related to it.

import { clamp, element, shape } from "./dom.js";
import { hideTip, showTip, steer } from "./gestures.js";
import { remembered, save } from "./host.js";

const MOST_SCALE = 3;

/** Until it is zoomed, it fits its frame as far as `leastScale` lets it. */
export function diagram(name, { width, height, leastScale, label }, ...parts) {
  const state = remembered(name, { scale: null, scroll: null, pinned: null });
  const drawing = shape("svg", { viewBox: `0 0 ${width} ${height}` }, parts);
  const frame = element("div", { class: "diagram scroller", tabindex: 0, "aria-label": label }, drawing);
  const fitting = () => Math.min((frame.offsetWidth - 4) / width, (frame.offsetHeight - 4) / height, 1.2);
  const readable = () => clamp((frame.offsetWidth - 16) / width, leastScale, 0.9);
  const scale = () => state.scale ?? (fitting() >= leastScale ? fitting() : readable());

  function resize() {
    drawing.setAttribute("width", width * scale());
    drawing.setAttribute("height", height * scale());
  }

  function rescale(wanted, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
    const [before, outer, inner] = [scale(), frame.getBoundingClientRect(), drawing.getBoundingClientRect()];
    const [left, top] = [x + outer.left - inner.left, y + outer.top - inner.top];
    state.scale = clamp(wanted, Math.min(fitting(), leastScale), MOST_SCALE);
    resize();
    frame.scrollTo((left * scale()) / before - x, (top * scale()) / before - y);
    save();
  }

  const view = {
    zoom: (factor, x, y) => rescale(scale() * factor, x, y),
    pan: (dx, dy) => frame.scrollBy(dx, dy),
    fit: () => rescale(fitting()),
  };
  steer(frame, view);
  new ResizeObserver(() => frame.isConnected && resize()).observe(frame, { box: "border-box" });
  frame.addEventListener("scroll", () => {
    state.scroll = [frame.scrollLeft, frame.scrollTop];
    save();
  });

  const groups = new Map(); // by the heading of a part's tip: what lights up with it

  function light(heading) {
    const parts = groups.get(heading)?.() ?? [];
    drawing.classList.toggle("pointing", parts.length > 0);
    for (const lit of drawing.querySelectorAll(".lit")) lit.classList.remove("lit");
    for (const part of parts) part.classList.add("lit");
  }

  function pin(heading) {
    state.pinned = heading;
    save();
    light(heading);
  }

  /** `related` gives the parts to light up with `part`, and `lines` its tip. A click keeps them lit. */
  function explain(part, related, lines) {
    const heading = lines.slice(0, 2).join();
    const enter = (x, y) => {
      groups.set(heading, () => [part, ...related()]);
      light(heading);
      showTip(lines, x, y);
    };
    groups.set(heading, () => [part, ...related()]);
    part.setAttribute("aria-label", lines.filter(Boolean).join(". "));
    part.addEventListener("click", () => pin(state.pinned === heading ? null : heading));
    part.addEventListener("pointerenter", (event) => enter(event.clientX, event.clientY));
    part.addEventListener("focus", () => {
      const box = part.getBoundingClientRect();
      if (part.matches(":focus-visible")) enter(box.left, box.bottom - 8);
    });
    for (const event of ["pointerleave", "blur"]) part.addEventListener(event, leave);
  }

  function leave() {
    light(state.pinned);
    hideTip();
  }

  frame.addEventListener("click", ({ target }) => target.closest(".part") || pin(null));

  /** The first time, `centre` is brought into view. */
  function draw([x, y] = [0, 0]) {
    resize();
    light(state.pinned);
    frame.scrollTo(...(state.scroll ?? [x * scale() - frame.clientWidth / 2, y * scale() - frame.clientHeight / 2]));
  }

  return { frame, view, explain, draw };
}

export function arrowHead(x, y, degrees) {
  return shape("path", {
    class: "head",
    d: "M0 0L-7 -3.2L-7 3.2Z",
    transform: `translate(${x} ${y}) rotate(${degrees})`,
  });
}
