// The timeline: track names as elements, beside one canvas that paints only what is in view.

import { oncePerFrame } from "./canvas.js";
import { choice, clamp, counted, element, leadsTo, legend, number, refill } from "./dom.js";
import { hideTip, onDrag, pointIn, showTip, steer, zoomButtons } from "./gestures.js";
import { remembered, reveal, save } from "./host.js";
import { endsBlocked, paintAxis, paintRows } from "./timeline_paint.js";
import { cycleAt, firstAbove, ORDERS, ROW, rowsOf, tracksOf } from "./tracks.js";

const FEWEST_CYCLES = 8;
const HELP =
  "Timeline. Arrow keys move between spans, Enter shows the source, plus and minus zoom, 0 shows everything.";

/** The span or level of a row with that index. One more span stands for a wait that never ends. */
function itemOf(run, { track, level }, index, extent) {
  if (level && index >= 0 && index < track.times.length) {
    const count = track.levels[index];
    const queued = `${counted(count, "task")} queued or running`;
    const text =
      track.kind === "fifo" ? `${count} of ${counted(track.capacity ?? track.peak, "object")} filled` : queued;
    return { start: track.times[index], end: track.times[index + 1] ?? run.timeline.end, text, place: track };
  }
  if (level || index < 0) return null;
  if (index < track.starts.length) {
    const label = run.timeline.labels[track.labels[index]];
    return { start: track.starts[index], end: track.ends[index], text: label.text, place: label };
  }
  if (index > track.starts.length || !endsBlocked(run, track)) return null;
  const otherwise = track.last.state === "stuck" ? "could not be followed further" : "still waits when the run ends";
  const text = track.steps?.map((step) => step.text.replaceAll("`", "")).join("; ") ?? otherwise;
  return { start: track.last.time, end: extent, text, place: track.steps?.[0] ?? track.last, endless: true };
}

function indexAt({ track, level }, time) {
  return level ? firstAbove(track.times, time) - 1 : firstAbove(track.ends, time);
}

function describe(run, row, item) {
  const [start, end] = [item.start + 1, item.end].map((time) => cycleAt(run.timeline.folds, time));
  const length = `${number(start - 1)} to ${number(end)}: ${counted(Math.max(end - start + 1, 0), "cycle")}`;
  return [
    item.text,
    row.track.name,
    item.endless ? `from cycle ${number(start - 1)} on` : length,
    ...(row.track.worth ? [row.track.worth] : []),
    `line ${item.place.line}`,
  ];
}

function skippedIn(folds) {
  return folds.reduce((sum, fold) => sum + fold.cycles, 0);
}

function notesOf({ folds, truncated }) {
  const skipped = skippedIn(folds);
  const places = folds.length === 1 ? "the zigzag" : `${number(folds.length)} zigzags`;
  return [
    folds.length > 0 &&
      `${number(skipped)} cycles of steady state were skipped and are not drawn: the axis jumps at ${places}.`,
    truncated && "The run is too long to record in full: only its beginning is drawn.",
  ].map((text) => text && element("p", { class: "note" }, text));
}

function nameOf(run, { track, level }, pin) {
  const total = run.cycles ?? run.timeline.end + skippedIn(run.timeline.folds);
  const share = `${Math.min(Math.round((100 * track.busy) / Math.max(total, 1)), 100)}%`;
  const under = level && track.kind !== "fifo";
  const figure = level ? `≤ ${track.peak}` : share;
  const use = level ? `at most ${track.peak} at once` : `busy for ${share} of the run`;
  const title = [`${track.name}: ${use}`, track.worth].filter(Boolean).join(". ");
  const name = element("button", { tabindex: -1, title, ...leadsTo(track) }, under ? "queue" : track.name);
  const marks = `${under ? " under" : ""}${track.critical && !level ? " critical" : ""}`;
  return element("div", { class: `track${marks}` }, name, !under && pin, element("small", { title }, figure));
}

export function timelineView(run, tiles) {
  const orders = Object.keys(ORDERS);
  const defaults = { range: null, filter: "", toggled: {}, scroll: 0, order: orders[0], pinned: [] };
  const state = remembered(`timeline ${run.entry}`, defaults);
  const tracks = tracksOf(run, tiles);
  const hangs = tracks.some((track) => endsBlocked(run, track));
  const extent = Math.max(run.timeline.end, FEWEST_CYCLES) * (hangs ? 1.5 : 1.02);
  const [axis, canvas] = [element("canvas", { class: "axis" }), element("canvas", { tabindex: 0, "aria-label": HELP })];
  const [names, thumb] = [element("div", { class: "names" }), element("div", { class: "thumb" })];
  const scroller = element("div", { class: "rows scroller" }, names, canvas);
  const overview = element("div", { class: "overview" }, thumb);
  const redraw = oncePerFrame(draw);
  let [rows, from, to, selected] = [[], 0, extent, null];

  function show(start, length) {
    const span = clamp(length, FEWEST_CYCLES, extent);
    from = clamp(start, 0, extent - span);
    to = from + span;
    state.range = span < extent ? [from, span] : null;
    save();
    redraw();
  }

  const timeAt = (x) => from + (x / canvas.clientWidth) * (to - from);
  const view = {
    zoom(factor, x) {
      const inView = selected && selected.start >= from && selected.start <= to;
      const fixed = x === undefined ? (inView ? selected.start : (from + to) / 2) : timeAt(x);
      const span = clamp((to - from) / factor, FEWEST_CYCLES, extent);
      show(fixed - ((fixed - from) * span) / (to - from), span);
    },
    pan(dx, dy) {
      scroller.scrollTop += dy;
      show(timeAt(dx), to - from);
    },
    fit: () => show(0, extent),
  };

  function draw() {
    if (!canvas.isConnected) return;
    canvas.style.height = `${Math.min(scroller.clientHeight, rows.length * ROW)}px`;
    axis.style.width = overview.style.width = `${canvas.clientWidth}px`;
    thumb.style.left = `min(${(100 * from) / extent}%, 100% - 12px)`;
    thumb.style.width = `${(100 * (to - from)) / extent}%`;
    paintAxis(axis, { run, from, to });
    paintRows(canvas, { run, rows, from, to }, scroller.scrollTop, selected);
  }

  function pinOf({ key, name }) {
    const isPinned = state.pinned.includes(key);
    const click = () => {
      state.pinned = isPinned ? state.pinned.filter((other) => other !== key) : [...state.pinned, key];
      arrange();
    };
    const title = `Pin ${name} to the top`;
    return element("button", { class: "pin", title, "aria-label": title, "aria-pressed": String(isPinned), click });
  }

  function arrange() {
    [rows, selected] = [rowsOf(tracks, state), null];
    const heading = ({ group, title, open, count }) => {
      const click = () => {
        state.toggled[group] = !open;
        arrange();
        names.querySelector(`[data-group=${group}]`).focus();
      };
      const attributes = { class: "group", "data-group": group, "aria-expanded": String(open), click };
      return element("button", attributes, element("span", {}, title), element("small", {}, count));
    };
    const empty = !rows.length && element("div", { class: "track faint" }, "No track matches");
    refill(
      names,
      rows.map((row) => (row.track ? nameOf(run, row, pinOf(row.track)) : heading(row))),
      empty,
    );
    save();
    redraw();
  }

  function find(row, index) {
    const item = rows[row]?.track && itemOf(run, rows[row], index, extent);
    return item ? { ...item, row, index } : null;
  }

  function under(event) {
    const [x, y] = pointIn(canvas, event);
    const row = Math.floor((y + scroller.scrollTop) / ROW);
    const item = rows[row]?.track && find(row, indexAt(rows[row], timeAt(x)));
    return item && item.start <= timeAt(x + 2) ? item : null;
  }

  function hover(event) {
    const [x] = pointIn(canvas, event);
    const fold = run.timeline.folds.find(({ at }) => at >= timeAt(x - 3) && at <= timeAt(x + 3));
    const item = event.currentTarget === canvas && under(event);
    const skipped = fold && [
      "Steady state",
      `${counted(fold.rounds, "more round")}, ${counted(fold.cycles, "cycle")}, not drawn`,
    ];
    canvas.style.cursor = item ? "pointer" : "";
    if (event.buttons || !(skipped || item)) hideTip();
    else showTip(skipped || describe(run, rows[item.row], item), event.clientX, event.clientY);
  }

  /** The nearest item in time on the next row that has any. */
  function inNextRow(step) {
    const time = selected ? Math.max(selected.start, from) : from;
    for (let row = (selected?.row ?? -1) + step; row >= 0 && row < rows.length; row += step) {
      const index = rows[row].track ? indexAt(rows[row], time) : 0;
      const item = find(row, index) ?? find(row, index - 1) ?? find(row, 0);
      if (item) return item;
    }
    return null;
  }

  function press(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Enter" && selected) reveal(selected.place);
    if (!step || event.shiftKey) return;
    event.preventDefault();
    const sideways = event.key === "ArrowLeft" || event.key === "ArrowRight";
    selected =
      (selected && sideways ? find(selected.row, selected.index + step) : inNextRow(selected ? step : 1)) ?? selected;
    if (!selected) return;
    const top = selected.row * ROW;
    scroller.scrollTop = clamp(scroller.scrollTop, top + ROW - scroller.clientHeight, top);
    show(selected.end <= from || selected.start >= to ? selected.start - (to - from) / 2 : from, to - from);
    const box = canvas.getBoundingClientRect();
    const x = box.left + clamp((selected.start - from) / (to - from), 0, 1) * box.width;
    showTip(describe(run, rows[selected.row], selected), x, box.top + top + ROW / 2 - scroller.scrollTop);
  }

  canvas.addEventListener("keydown", press);
  for (const node of [canvas, axis]) {
    steer(node, view);
    node.addEventListener("pointermove", hover);
    node.addEventListener("pointerleave", hideTip);
  }
  canvas.addEventListener("blur", hideTip);
  canvas.addEventListener("click", (event) => {
    if (event.detail > 1) return; // A double click is about the span of its first half.
    selected = under(event);
    if (selected) reveal(selected.place);
    redraw();
  });
  canvas.addEventListener("dblclick", () => {
    const length = selected && selected.end - selected.start;
    if (selected) show(selected.start - length, 3 * length);
  });
  onDrag(overview, (dx) => show(from + (dx / overview.clientWidth) * extent, to - from));
  overview.addEventListener("click", (event) => {
    const time = (pointIn(overview, event)[0] / overview.clientWidth) * extent;
    if (event.target !== thumb) show(time - (to - from) / 2, to - from);
  });
  scroller.addEventListener("scroll", () => {
    state.scroll = scroller.scrollTop;
    save();
    redraw();
  });
  new ResizeObserver(redraw).observe(scroller);

  const input = ({ target }) => {
    [state.filter, state.toggled] = [target.value, {}];
    arrange();
  };
  const filter = {
    type: "search",
    placeholder: "Filter by name or tile",
    "aria-label": "Filter tracks",
    value: state.filter,
  };
  const sorting = choice("Order of the rows", orders, orders.indexOf(state.order), (index) => {
    state.order = orders[index];
    arrange();
  });
  const has = (kind) => tracks.some((track) => track.kind === kind);
  const keys = legend([
    has("sequence") && ["sequence", "issuing"],
    has("op") && ["core", "firing"],
    has("core") && ["core", "computing"],
    (has("queue") || has("channel")) && ["channel", "transferring"],
    ["stall", "stalled"],
    tracks.some((track) => track.critical) && ["critical", "critical path"],
    tracks.some((track) => track.times.length) && ["level", "occupancy"],
    run.chain.length > 0 && ["blocked", "blocked for ever"],
  ]);
  arrange();
  show(...(state.range ?? [0, extent]));
  return {
    element: element(
      "section",
      { class: "timeline" },
      element("div", { class: "bar" }, element("input", { ...filter, input }), sorting, zoomButtons(view)),
      element("div", { class: "ruler" }, element("small", {}, "estimated cycles"), element("div", {}, overview, axis)),
      scroller,
      element("footer", {}, keys, notesOf(run.timeline)),
    ),
    draw() {
      draw();
      scroller.scrollTop = state.scroll;
    },
  };
}
