// Paints a walk over its buffer, which is laid out in rows. A cell is one element, or a block of them if they are many.
//
// `scene` has the `side` and its `walk`, the `rowLength`, the `window` of rows and columns in view, and the `step`.

import { hatching, prepare, roundStep, stroke } from "./canvas.js";
import { clamp, number } from "./dom.js";

const RAMP = [
  [253, 216, 53],
  [96, 198, 98],
  [33, 150, 145],
  [52, 100, 170],
  [112, 62, 172],
];
const LEAST_CELL = 2;
const MOST_CELL = 52;
const OUTSIDE = "#d92f3c";
const [TOP, PADDING] = [20, 12];

function shade(share) {
  const at = clamp(share, 0, 0.9999) * (RAMP.length - 1);
  const [low, high] = [RAMP[Math.floor(at)], RAMP[Math.floor(at) + 1]];
  return `rgb(${low.map((value, index) => Math.round(value + (high[index] - value) * (at % 1)))})`;
}

/** Along one direction: how many elements a cell holds, how many cells there are, and how large each is. */
function divide(count, room) {
  const block = Math.ceil(count / Math.max(Math.floor(room / LEAST_CELL), 1));
  const cells = Math.ceil(count / block);
  return { block, cells, size: Math.min(room / cells, MOST_CELL) };
}

export function contains({ row, rows, column, columns }, atRow, atColumn) {
  return atRow >= row && atRow < row + rows && atColumn >= column && atColumn < column + columns;
}

/** Where things lie on a canvas of that size. */
export function geometry({ window, rowLength }, width, height) {
  const left = PADDING + 7 * number(Math.max(Math.abs(window.row), window.row + window.rows) * rowLength).length;
  const [across, down] = [divide(window.columns, width - left - PADDING), divide(window.rows, height - 2 * TOP)];
  // Elements are square, as long as that leaves them large enough to see.
  const square = Math.min(across.size, down.size);
  if (square >= 4) across.size = down.size = Math.floor(square);
  else for (const axis of [across, down]) axis.size = Math.min(axis.size, 28);
  return {
    across,
    down,
    left,
    top: TOP,
    x: (column) => left + ((column - window.column) / across.block) * across.size,
    y: (row) => TOP + ((row - window.row) / down.block) * down.size,
    columnAt: (x) => window.column + ((x - left) / across.size) * across.block,
    rowAt: (y) => window.row + ((y - TOP) / down.size) * down.block,
  };
}

/** For each cell, the first step that is known to visit it, or -1, and whether its element is visited again. */
export function rasterize({ side, walk, samples, window, rowLength }, { across, down }) {
  const steps = new Float64Array(across.cells * down.cells).fill(-1);
  const again = new Uint8Array(steps.length);
  const inBlocks = across.block * down.block > 1;
  for (let index = 0; inBlocks && index < samples.steps.length; index++) {
    const row = Math.floor(samples.elements[index] / rowLength);
    const column = samples.elements[index] - row * rowLength;
    const [x, y] = [Math.floor((column - window.column) / across.block), Math.floor((row - window.row) / down.block)];
    if (x < 0 || x >= across.cells || y < 0 || y >= down.cells) continue;
    const cell = y * across.cells + x;
    if (steps[cell] < 0 || samples.steps[index] < steps[cell]) steps[cell] = samples.steps[index];
  }
  const complete = inBlocks && samples.steps.length >= Math.min(walk.distinctSteps, walk.steps);
  for (let cell = 0; cell < steps.length; cell++) {
    if (steps[cell] < 0 && !complete) {
      const column = window.column + (cell % across.cells) * across.block;
      const first = (window.row + Math.floor(cell / across.cells) * down.block) * rowLength + column;
      steps[cell] = walk.stepsAt(first, first + Math.min(across.block, rowLength - column) - 1, 8)[0] ?? -1;
    }
    if (steps[cell] >= 0 && side.overlap) {
      const at = walk.elementAt(steps[cell]);
      again[cell] = (side.writes && side.repeats > 1) || walk.stepsAt(at, at, 2).length > 1;
    }
  }
  return { steps, again };
}

/** The elements from `first` up to `end`, as a path. */
function region({ pen, x, y, rowLength, window }, first, end) {
  const [low, high] = [window.row * rowLength, (window.row + window.rows) * rowLength];
  const [from, to] = [clamp(first, low, high), clamp(end, low, high)];
  const [firstRow, lastRow] = [Math.floor(from / rowLength), Math.floor(to / rowLength)];
  const column = (at) => clamp(at, window.column, window.column + window.columns);
  const box = (row, rows, start, stop) =>
    pen.rect(x(column(start)), y(row), x(column(stop)) - x(column(start)), y(row + rows) - y(row));
  box(firstRow, 1, from - firstRow * rowLength, to - firstRow * rowLength);
  if (lastRow === firstRow) return;
  box(firstRow + 1, lastRow - firstRow - 1, 0, rowLength);
  box(lastRow, 1, 0, to - lastRow * rowLength);
}

function paintAxes({ pen, colour, x, y, across, down, window, rowLength, left }) {
  const stepFor = (least) =>
    rowLength % 4 === 0 && rowLength % 100 ? 2 ** Math.ceil(Math.log2(Math.max(least, 1))) : roundStep(least);
  pen.fillStyle = colour("faint");
  const spacing = 10 + 7 * number(window.column + window.columns).length;
  const columns = stepFor((spacing * across.block) / across.size);
  for (let at = Math.ceil(window.column / columns) * columns; at < window.column + window.columns; at += columns) {
    pen.textAlign = across.size > 12 ? "center" : "left";
    pen.fillText(number(at), x(at) + (across.size > 12 ? across.size / 2 : 0), TOP - 9);
  }
  pen.textAlign = "right";
  const rows = stepFor((22 * down.block) / down.size);
  for (let at = Math.ceil(window.row / rows) * rows; at < window.row + window.rows; at += rows) {
    pen.fillText(number(at * rowLength || 0), left - 6, y(at) + Math.max(down.size / 2, 4));
  }
}

function paintCells(on, { steps, again }) {
  const { pen, colour, across, down, left, walk, side } = on;
  const gap = Math.min(across.size, down.size) >= 6 ? 1 : 0;
  const shades = Array.from({ length: 256 }, (_, index) => shade(index / 255));
  const hatch = hatching(pen, "#000c");
  const outside = (step) =>
    side.overrun && (walk.elementAt(step) < 0 || walk.elementAt(step) >= (side.size ?? Infinity));
  const last = Math.max(side.lastNewStep, 1);
  steps.forEach((step, cell) => {
    if (step < 0) return;
    const [column, row] = [cell % across.cells, Math.floor(cell / across.cells)];
    const [x, y] = [Math.round(left + column * across.size), Math.round(TOP + row * down.size)];
    const box = [
      x,
      y,
      Math.round(left + (column + 1) * across.size) - x - gap,
      Math.round(TOP + (row + 1) * down.size) - y - gap,
    ];
    pen.globalAlpha = step > on.step ? 0.16 : 1;
    pen.fillStyle = outside(step) ? OUTSIDE : shades[Math.min(Math.round((255 * step) / last), 255)];
    pen.fillRect(...box);
    pen.fillStyle = hatch;
    if (again[cell]) pen.fillRect(...box);
  });
  pen.globalAlpha = 1;
  for (let at = 1; gap && at < Math.max(across.cells, down.cells); at++) {
    const [x, y] = [left + at * across.size - 0.5, TOP + at * down.size - 0.5];
    if (at < across.cells) stroke(pen, colour("page"), 1, [x, TOP], [x, TOP + down.cells * down.size]);
    if (at < down.cells) stroke(pen, colour("page"), 1, [left, y], [left + across.cells * across.size, y]);
  }
  pen.textAlign = "center";
  steps.forEach((step, cell) => {
    if (step < 0 || step > on.step || Math.min(across.size, down.size) < 8 + 6.5 * String(walk.steps - 1).length)
      return;
    const [x, y] = [
      left + ((cell % across.cells) + 0.5) * across.size,
      TOP + (Math.floor(cell / across.cells) + 0.5) * down.size,
    ];
    const light = !outside(step) && step / last < 0.42;
    if (again[cell]) {
      const width = pen.measureText(step).width + 4;
      pen.fillStyle = outside(step) ? OUTSIDE : shade(step / last);
      pen.fillRect(x - width / 2, y - 7, width, 13);
    }
    pen.fillStyle = light ? "#000" : "#fff";
    pen.fillText(step, x, y);
  });
}

/** A cell for many elements has the colour of the first, so a short overrun would not show by itself. */
function paintFurthest({ pen, x, y, across, down, side, window, rowLength }) {
  pen.fillStyle = OUTSIDE;
  for (const at of across.block * down.block > 1 || across.size < 4 || down.size < 4 ? side.furthest : []) {
    const row = Math.floor(at / rowLength);
    const column = at - row * rowLength;
    if (contains(window, row, column)) pen.fillRect(x(column + 0.5) - 4, y(row + 0.5) - 4, 8, 8);
  }
}

/** The edge that an overrun crosses. */
function paintEnd({ pen, colour, x, y, side, window, rowLength }) {
  const [row, column] = [Math.floor(side.size / rowLength), side.size % rowLength];
  if (row < window.row || row > window.row + window.rows) return;
  const [left, right] = [x(window.column), x(window.column + window.columns)];
  const step = clamp(x(column), left, right);
  const lower = column
    ? [
        [left, y(row + 1)],
        [step, y(row + 1)],
      ]
    : [];
  stroke(pen, colour("ink"), 2, ...lower, [step, y(row)], [right, y(row)]);
  const text = `the buffer ends at ${number(side.size - 1)}`;
  const width = pen.measureText(text).width + 8;
  const [from, top] = [right + width + 4 < pen.canvas.clientWidth ? right + 4 : right - width, y(row) + 2];
  pen.fillStyle = colour("page");
  pen.fillRect(from, top, width, 15);
  pen.fillStyle = colour("ink");
  pen.textAlign = "left";
  pen.fillText(text, from + 4, top + 8);
}

/** A frame round the element of the chosen step. */
function paintStep({ pen, colour, x, y, across, down, walk, step, rowLength, window }) {
  const row = Math.floor(walk.elementAt(step) / rowLength);
  const column = walk.elementAt(step) - row * rowLength;
  if (!contains(window, row, column)) return;
  const [width, height] = [Math.max(across.size, 8), Math.max(down.size, 8)];
  pen.lineWidth = 2;
  for (const [name, margin] of Object.entries({ page: 2, ink: 0 })) {
    pen.strokeStyle = colour(name);
    const [wide, high] = [width + 2 * margin, height + 2 * margin];
    pen.strokeRect(x(column + 0.5) - wide / 2, y(row + 0.5) - high / 2, wide, high);
  }
}

export function paintWalk(canvas, scene, layout, raster) {
  const on = { ...prepare(canvas), ...scene, ...layout };
  const { pen, colour, side } = on;
  pen.beginPath();
  region(on, 0, side.size ?? Infinity);
  pen.fillStyle = colour("buffer");
  pen.fill();
  paintAxes(on);
  paintCells(on, raster);
  if (side.size !== null && side.highest >= side.size) paintEnd(on);
  paintFurthest(on);
  if (scene.step < scene.walk.steps) paintStep(on);
}
