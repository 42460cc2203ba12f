// The access pattern of one transfer: the one at the editor's cursor, or one chosen from those of the file.

import { oncePerFrame } from "./canvas.js";
import { button, choice, clamp, counted, element, legend, link, number, prose, refill } from "./dom.js";
import { hideTip, pointIn, showTip, steer, zoomButtons } from "./gestures.js";
import { inEditor, remembered, reveal, save } from "./host.js";
import { contains, geometry, paintWalk, rasterize } from "./pattern_paint.js";
import { Walk } from "./walk.js";

const MOST_SAMPLES = 400_000;
const FEWEST_IN_VIEW = 4;

function indices(at, shape) {
  const found = [];
  for (const size of shape.slice(1).toReversed()) {
    found.unshift(at % size);
    at = Math.floor(at / size);
  }
  return `[${[at, ...found].join(", ")}]`;
}

function describe(side, walk, at) {
  const steps = walk.stepsAt(at, at, 5);
  const listed = steps.slice(0, 4).map(number).join(", ") + (steps.length > 4 ? ", …" : "");
  const outside = at < 0 || at >= (side.size ?? Infinity);
  return [
    `element ${number(at)}${side.shape.length > 1 && !outside ? `, ${indices(at, side.shape)}` : ""}`,
    steps.length
      ? `${side.writes ? "written" : "visited"} at step${steps.length > 1 ? "s" : ""} ${listed}`
      : "not visited",
    steps.length > 0 && side.repeats > 1 && "and again in each repeat",
    outside && "outside the buffer",
  ];
}

/** The rows of the whole buffer, and of whatever the walk touches beyond it. */
function wholeOf(side, rowLength) {
  const row = Math.floor(Math.min(side.lowest, 0) / rowLength);
  const rows = Math.ceil(Math.max(side.size ?? 0, side.highest + 1) / rowLength) - row;
  return { row, rows, column: 0, columns: rowLength };
}

function touchedOf(side, rowLength) {
  const row = Math.floor(side.lowest / rowLength);
  return { row, rows: Math.floor(side.highest / rowLength) - row + 1, column: 0, columns: rowLength };
}

function figureOf(pattern, side) {
  const walk = new Walk(side);
  const state = remembered(`walk ${pattern.sides.indexOf(side)}`, {});
  const key = JSON.stringify([side.offset, side.dimensions, side.size, side.shape]);
  const scene = { side, walk, samples: walk.sample(MOST_SAMPLES), step: Infinity };
  const canvas = element("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": `${side.title}. ${side.facts.join(". ")}`,
  });
  const [scale, position] = [
    element("small", {}),
    element("small", { class: "position" }, counted(walk.steps, "step")),
  ];
  const draw = oncePerFrame(paint);
  let [layout, raster] = [null, null];

  function paint() {
    if (!canvas.clientWidth) return;
    layout = geometry(scene, canvas.clientWidth, canvas.clientHeight);
    raster ??= rasterize(scene, layout);
    paintWalk(canvas, scene, layout, raster);
    const { across, down } = layout;
    const block = `a cell is ${number(down.block)} × ${number(across.block)} elements`;
    const sampled = walk.distinctSteps > MOST_SAMPLES ? ", from a sample of the steps" : "";
    scale.textContent = across.block * down.block > 1 ? block + sampled : "";
  }

  function show(wanted) {
    const whole = wholeOf(side, scene.rowLength);
    const within = (start, length, first, most) => {
      const count = clamp(Math.round(length), Math.min(FEWEST_IN_VIEW, most), most);
      return [clamp(start, first, first + most - count), count];
    };
    const [row, rows] = within(wanted.row, wanted.rows, whole.row, whole.rows);
    const [column, columns] = within(wanted.column, wanted.columns, 0, whole.columns);
    // The fractions are kept, so that a slow drag adds up.
    Object.assign(state, { key, rowLength: scene.rowLength, window: { row, rows, column, columns } });
    [scene.window, raster] = [{ row: Math.round(row), rows, column: Math.round(column), columns }, null];
    save();
    draw();
  }

  function setRowLength(rowLength, window) {
    scene.rowLength = rowLength;
    const [whole, touched] = [wholeOf(side, rowLength), touchedOf(side, rowLength)];
    show(window ?? (!side.overrun && whole.rows > 512 && touched.rows * 16 < whole.rows ? touched : whole));
  }

  const view = {
    zoom(factor, x, y) {
      const { row, rows, column, columns } = state.window;
      const clampTo = (value, first, count) => clamp(value, first, first + count);
      const atRow =
        y === undefined
          ? clampTo(Math.floor(side.offset / scene.rowLength), row, rows)
          : clampTo(layout.rowAt(y), row, rows);
      const atColumn = clampTo(x === undefined ? side.offset % scene.rowLength : layout.columnAt(x), column, columns);
      // Zooming in narrows the denser direction first, until elements are square.
      const [width, height] = [canvas.clientWidth, canvas.clientHeight];
      const density = Math.max(columns / width, rows / height) / factor;
      const grown = (count, room) =>
        factor > 1 ? Math.min(count, Math.floor(density * room)) : Math.ceil(density * room);
      const [newRows, newColumns] = [grown(rows, height), grown(columns, width)];
      show({
        row: atRow - ((atRow - row) * newRows) / rows,
        rows: newRows,
        column: atColumn - ((atColumn - column) * newColumns) / columns,
        columns: newColumns,
      });
    },
    pan(dx, dy) {
      const { across, down } = layout;
      const { row, column } = state.window;
      show({
        ...state.window,
        row: row + (dy / down.size) * down.block,
        column: column + (dx / across.size) * across.block,
      });
    },
    fit: () => show(wholeOf(side, scene.rowLength)),
  };

  steer(canvas, view);
  canvas.addEventListener("pointermove", (event) => {
    const [x, y] = pointIn(canvas, event);
    const [atRow, atColumn] = [Math.floor(layout?.rowAt(y)), Math.floor(layout?.columnAt(x))];
    if (contains(scene.window, atRow, atColumn) && !event.buttons)
      showTip(describe(side, walk, atRow * scene.rowLength + atColumn), event.clientX, event.clientY);
    else hideTip();
  });
  canvas.addEventListener("pointerleave", hideTip);
  canvas.addEventListener("click", () => reveal(pattern));
  new ResizeObserver(() => {
    raster = null;
    draw();
  }).observe(canvas);

  const input = ({ target }) => {
    scene.step = Number(target.value);
    const text = `step ${number(scene.step)}: element ${number(walk.elementAt(scene.step))}`;
    position.textContent = scene.step < walk.steps ? text : counted(walk.steps, "step");
    draw();
  };
  const slider = element("input", {
    type: "range",
    min: 0,
    max: walk.steps,
    value: walk.steps,
    "aria-label": "Step of the walk",
    input,
  });
  const resumed = state.key === key && side.rowLengths.includes(state.rowLength);
  setRowLength(...(resumed ? [state.rowLength, state.window] : [side.rowLengths[0]]));
  const lengths = side.rowLengths.map((length) => `rows of ${number(length)}`);
  const tools = [
    choice("Row length", lengths, side.rowLengths.indexOf(scene.rowLength), (index) =>
      setRowLength(side.rowLengths[index]),
    ),
    button("Touched", "Show the rows that the transfer touches", () => show(touchedOf(side, scene.rowLength))),
    zoomButtons(view),
  ];
  const keys = legend([
    ["order", "first to last"],
    side.overlap && ["again", "overlap"],
    side.overrun && ["outside", "overrun"],
  ]);
  return {
    draw,
    parts: [
      element("div", { class: "bar" }, tools),
      element("div", { class: "raster" }, canvas),
      element(
        "footer",
        {},
        element("div", { class: "steps" }, slider, position),
        element("div", { class: "steps" }, keys, scale),
      ),
    ],
  };
}

function sideOf(pattern, side) {
  const figure = side.dimensions ? figureOf(pattern, side) : null;
  const list = (kind, texts) => texts.map((text) => element("p", { class: kind }, prose(text)));
  const heading = element(
    "div",
    { class: "facts" },
    element("h2", {}, prose(side.title)),
    list("note", side.facts),
    list("fault", side.faults),
  );
  return {
    draw: figure?.draw,
    element: element("div", { class: figure ? "side drawn" : "side" }, heading, figure?.parts),
  };
}

export function patternView(patterns, atCursor) {
  const state = remembered("pattern", { line: null });
  const section = element("section", { class: "pattern" });
  let [shown, sides, stale] = [null, [], true];

  function build() {
    const listed = patterns.findIndex(({ line, column }) => line === shown.line && column === shown.column);
    const options = listed < 0 ? [shown, ...patterns] : patterns;
    const choose = (index) => {
      show(options[index]);
      section.querySelector("select").focus();
    };
    const labels = options.map(
      ({ line, title, sides: all }) => `${line}: ${title}${all.some((side) => side.overrun) ? " (overrun)" : ""}`,
    );
    const bar = element(
      "div",
      { class: "bar" },
      choice("Transfer", labels, Math.max(listed, 0), choose),
      link(shown, `line ${shown.line}`),
    );
    sides = shown.sides.map((side) => sideOf(shown, side));
    refill(
      section,
      bar,
      element(
        "div",
        { class: "sides" },
        sides.map((side) => side.element),
      ),
    );
  }

  /** Nothing is built while another tab is on show. */
  function draw() {
    if (!section.isConnected) return;
    if (stale && shown) build();
    stale = false;
    for (const side of sides) side.draw?.();
  }

  function show(pattern) {
    if (!pattern || JSON.stringify(pattern) === JSON.stringify(shown)) return;
    [shown, stale, state.line] = [pattern, true, pattern.line];
    save();
    draw();
  }

  const onLine = (line) => patterns.findLast((pattern) => pattern.lines[0] <= line && line <= pattern.lines[1]);
  const advice = inEditor
    ? "Put the cursor on a transfer to see how it walks its buffer."
    : "This file has no transfer to draw.";
  section.append(element("p", { class: "empty" }, advice));
  show(
    atCursor ??
      onLine(state.line) ??
      patterns.find(({ sides: all }) => all.some((side) => side.overrun)) ??
      patterns[0],
  );
  return { element: section, draw, show, showLine: (line) => show(onLine(line)) };
}
