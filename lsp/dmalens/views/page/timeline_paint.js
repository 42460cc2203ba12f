// Paints the axis and the rows of a timeline. `scene` has the run, its rows, and the times `from` and `to`.

import { hatching, prepare, roundStep, stroke } from "./canvas.js";
import { clamp, number } from "./dom.js";
import { firstAbove, ROW } from "./tracks.js";

const BAR = ROW - 6;
const WIDE = 5;
const TICK_SPACING = 70;
const MOST_LABELLED_FOLDS = 4;
const CHAIN_WIDTH = 58;

function surface(canvas, scene) {
  const prepared = prepare(canvas);
  const scale = prepared.width / (scene.to - scene.from);
  return { ...prepared, ...scene, scale, x: (time) => (time - scene.from) * scale };
}

/** Round cycles of the whole run, in each stretch between folds. */
function ticks({ run, from, to, scale, x }) {
  const { folds, end } = run.timeline;
  const step = roundStep(TICK_SPACING / scale);
  const found = [];
  let [start, skipped] = [0, 0];
  for (const fold of [...folds, { at: end, cycles: 0 }]) {
    const first = Math.ceil((Math.max(start, from) + skipped) / step);
    for (let count = 0; count < 100 && (first + count) * step - skipped <= Math.min(fold.at, to); count++) {
      found.push({ cycle: (first + count) * step, x: Math.round(x((first + count) * step - skipped)) + 0.5 });
    }
    [start, skipped] = [fold.at, skipped + fold.cycles];
  }
  return found;
}

function paintFolds({ run, pen, x, width, height, colour }) {
  let last = -Infinity;
  for (const at of run.timeline.folds.map((fold) => x(fold.at))) {
    if (at < last + 8 || at < 0 || at > width) continue;
    const zigzag = Array.from({ length: height / 5 + 2 }, (_, index) => [at + (index % 2 ? 2 : -2), index * 5]);
    stroke(pen, colour("page"), 4, ...zigzag);
    stroke(pen, colour("fold"), 1.2, ...zigzag);
    last = at;
  }
}

/** If only a few folds are in view, each says how much it skips. Returns where these labels lie. */
function foldLabels({ run, pen, x, from, to, colour }) {
  const inView = run.timeline.folds.filter(({ at }) => at >= from && at <= to);
  const taken = [];
  for (const fold of inView.length <= MOST_LABELLED_FOLDS ? inView : []) {
    const text = `+${fold.cycles.toLocaleString("en-US", { notation: "compact" })}`;
    const left = x(fold.at) - pen.measureText(text).width - 6;
    if (left < (taken.at(-1)?.[1] ?? 0)) continue;
    pen.fillStyle = colour("fold");
    pen.fillText(text, left, 10);
    taken.push([left - 6, x(fold.at) + 4]);
  }
  return taken;
}

export function paintAxis(canvas, scene) {
  const on = surface(canvas, scene);
  const { pen, width, height, colour } = on;
  paintFolds(on);
  const taken = foldLabels(on);
  let free = 0;
  for (const tick of ticks(on)) {
    const text = number(tick.cycle);
    const right = tick.x + 4 + pen.measureText(text).width;
    if (tick.x < free || right > width || taken.some(([low, high]) => tick.x < high && right > low)) continue;
    pen.clearRect(tick.x, 3, right - tick.x + 2, 13);
    stroke(pen, colour("faint"), 1, [tick.x, 4], [tick.x, height]);
    pen.fillStyle = colour("faint");
    pen.fillText(text, tick.x + 4, 10);
    free = right + 10;
  }
}

function caption({ pen, width }, text, colour, left, right, top) {
  const start = Math.max(left, 0) + 4;
  const room = Math.min(right, width) - start - 3;
  if (room < 30) return;
  const full = pen.measureText(text).width;
  pen.fillStyle = colour;
  const shown = full <= room ? text : `${text.slice(0, Math.floor((text.length * room) / full) - 2)}…`;
  pen.fillText(shown, start, top + BAR / 2 + 0.5);
}

/** Where spans are thinner than a pixel, each column is filled as far as the track was busy or stalled in it. */
function paintSpans(on, track, top) {
  const { pen, x, width, colour, run } = on;
  const [ink, stall] = [colour({ queue: "channel", op: "core" }[track.kind] ?? track.kind), colour("stall")];
  const [busy, stalled] = [new Float32Array(width + 1), new Float32Array(width + 1)];
  const wide = [];
  for (let at = firstAbove(track.ends, on.from); at < track.starts.length && track.starts[at] < on.to; at++) {
    const edges = [Math.max(x(track.starts[at]), 0), Math.min(x(track.ends[at]), width)];
    const [left, right] = edges[1] - edges[0] >= 2 ? edges.map(Math.round) : edges;
    const label = run.timeline.labels[track.labels[at]];
    const shares = label.stall ? stalled : busy;
    for (let column = Math.floor(left); column < right; column++) {
      shares[column] += Math.min(right, column + 1) - Math.max(left, column);
    }
    if (right - left >= WIDE) wide.push([left, right, label]);
  }
  const paintColumns = (style, heightOf) => {
    pen.fillStyle = style;
    for (let column = 0, start = 0; column < width; column++) {
      const height = heightOf(column);
      if (column + 1 < width && heightOf(column + 1) === height) continue;
      pen.fillRect(start, top + BAR - height, column + 1 - start, height);
      start = column + 1;
    }
  };
  paintColumns(stall, (column) => Math.round(Math.min(busy[column] + stalled[column], 1) * BAR));
  paintColumns(ink, (column) => Math.ceil(Math.min(busy[column], 1) * BAR - 0.001));
  for (const [left, right, label] of wide) {
    pen.fillStyle = colour("page");
    if (left > 0) pen.fillRect(left, top, 1, BAR);
    caption(on, label.text, colour(label.stall ? "on-stall" : "on-busy"), left, right, top);
  }
}

/** A line under the stretches in which the end of the run waited for this track. */
function paintCritical({ pen, x, width, colour }, { critical }, top) {
  pen.fillStyle = colour("critical");
  for (let at = 0; at < critical.length; at += 2) {
    const [left, right] = [Math.max(x(critical[at]), 0), Math.min(x(critical[at + 1]), width)];
    if (left < right) pen.fillRect(left, top + BAR, Math.max(right - left, 1), 3);
  }
}

function paintLevels(on, track, top) {
  const { pen, x, width, colour } = on;
  const most = Math.max(track.capacity ?? 0, track.peak, 1);
  const peaks = new Float32Array(width);
  const wide = [];
  const { times, levels } = track;
  for (let at = Math.max(firstAbove(times, on.from) - 1, 0); at < times.length && times[at] < on.to; at++) {
    const [left, right] = [Math.max(x(times[at]), 0), Math.min(x(times[at + 1] ?? on.to), width)];
    for (let column = Math.floor(left); column < right; column++) peaks[column] = Math.max(peaks[column], levels[at]);
    if (right - left > 14 && levels[at] > 0) wide.push([left, levels[at]]);
  }
  pen.fillStyle = colour("level");
  pen.beginPath();
  pen.moveTo(0, top + BAR);
  peaks.forEach((peak, column) => {
    for (const edge of [column, column + 1]) pen.lineTo(edge, top + BAR - Math.round((peak / most) * BAR));
  });
  pen.lineTo(width, top + BAR);
  pen.fill();
  pen.fillStyle = colour("ink");
  for (const [left, level] of wide) pen.fillText(level, left + 3, top + BAR / 2 + 1);
}

function showsChain({ run, x, width }) {
  return run.chain.length > 1 && x(run.timeline.end) <= width - CHAIN_WIDTH;
}

/** From where a track stopped for good to the right edge. */
function paintEnding(on, track, top) {
  const { pen, x, width, colour } = on;
  const left = clamp(x(track.last.time), 0, width);
  const right = track.steps && showsChain(on) ? width - CHAIN_WIDTH - 4 : width;
  const tone = colour(track.steps ? "bad" : "faint");
  pen.globalAlpha = track.steps ? 0.55 : 0.3;
  pen.fillStyle = hatching(pen, tone);
  pen.fillRect(left, top, Math.max(right - left, 0), BAR);
  pen.globalAlpha = 1;
}

/** Numbers as in the list above, joined by arrows from each waiter to what it waits for. */
function paintChain(on, scroll) {
  const { pen, rows, colour, width } = on;
  const links = rows.flatMap((row, index) => (row.track?.steps && !row.level ? [[row.track, index]] : []));
  links.sort(([one], [other]) => one.steps[0].number - other.steps[0].number);
  const closing = links.find(([track]) => track.steps.some((step) => step.number === on.run.closesOn));
  const middle = (index) => (index + 0.5) * ROW - scroll;
  const left = width - CHAIN_WIDTH;
  links.forEach(([track, index], at) => {
    pen.fillStyle = colour("bad");
    pen.beginPath();
    pen.roundRect(left, middle(index) - BAR / 2, 30, BAR, BAR / 2);
    pen.fill();
    pen.fillStyle = colour("page");
    pen.textAlign = "center";
    const numbers = new Set([track.steps[0].number, track.steps.at(-1).number]);
    pen.fillText([...numbers].join("–"), left + 15, middle(index) + 0.5, 26);
    pen.textAlign = "left";
    const next = links[at + 1] ?? closing;
    if (!next) return;
    const [side, from, to] = [left + 31, middle(index) + 4, middle(next[1]) - 3];
    const bulge = side + (links[at + 1] ? 14 : 32);
    pen.strokeStyle = pen.fillStyle = colour("bad");
    pen.lineWidth = 1.4;
    pen.stroke(new Path2D(`M${side} ${from}C${bulge} ${from} ${bulge} ${to} ${side + 4} ${to}`));
    pen.fill(new Path2D(`M${side - 1} ${to}l7 -3.5v7z`));
  });
}

export function endsBlocked(run, track) {
  const state = track.last?.state;
  return (
    Boolean(track.last) &&
    (Boolean(track.steps) || state === "stuck" || (state === "waiting" && run.status !== "completed"))
  );
}

export function paintRows(canvas, scene, scroll, selected) {
  const on = surface(canvas, scene);
  const { pen, width, height, colour, rows, run } = on;
  for (const tick of ticks(on)) stroke(pen, colour("grid"), 1, [tick.x, 0], [tick.x, height]);
  for (let index = Math.floor(scroll / ROW); index < rows.length && index * ROW < scroll + height; index++) {
    const { track, level } = rows[index];
    const top = index * ROW - scroll + (ROW - BAR) / 2;
    if (!track) {
      pen.fillStyle = colour("raised");
      pen.fillRect(0, index * ROW - scroll, width, ROW);
    } else if (level) paintLevels(on, track, top);
    else {
      paintSpans(on, track, top);
      if (track.critical) paintCritical(on, track, top);
      if (endsBlocked(run, track)) paintEnding(on, track, top);
    }
  }
  paintFolds({ ...on, height: Math.min(height, rows.length * ROW - scroll) });
  if (showsChain(on)) paintChain(on, scroll);
  if (selected) {
    const [left, right] = [selected.start, selected.end].map((time) => clamp(on.x(time), -4, width + 4));
    pen.strokeStyle = colour("ink");
    pen.lineWidth = 2;
    pen.strokeRect(left, selected.row * ROW - scroll + 2, Math.max(right - left, 2), ROW - 4);
  }
}
