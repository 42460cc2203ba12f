// The tiles of a device with their budgets, and the fifos and flows between them.

import { arrowHead, diagram } from "./diagram.js";
import { element, leadsTo, legend, shape, shorten } from "./dom.js";
import { zoomButtons } from "./gestures.js";
import { layOut, TILE } from "./grid_layout.js";

const HUES = 6;
const CORNER = 5;
const KINDS = {
  fifo: "fifo",
  shared: "fifo in shared memory",
  flow: "flow",
  packet: "packet flow",
  cascade: "cascade",
};

/** What only some compilers, or another placement, would take does not make a tile too full. */
function isOver({ used, uncertain, limit }) {
  return used - uncertain > limit;
}

function gauge(budget, index) {
  const share = budget.used / Math.max(budget.limit, 1);
  const percent = share > 0 && share < 0.01 ? "<1" : Math.ceil(share * 100);
  const level = isOver(budget) ? " over" : "";
  const bar = (kind, amount) => {
    const width = amount && Math.max(32 * Math.min(amount / Math.max(budget.limit, 1), 1), 2);
    return shape("rect", { class: kind, x: 47, y: -2, width, height: 5, rx: 2 });
  };
  return shape(
    "g",
    { class: `gauge${level}`, transform: `translate(8 ${34 + 15 * index})` },
    shape("text", { y: 3.5 }, budget.short),
    shape("rect", { x: 47, y: -2, width: 32, height: 5, rx: 2 }),
    budget.uncertain > 0 && bar("uncertain", budget.used),
    bar("used", budget.used - budget.uncertain),
    shape(
      "text",
      { x: TILE.width - 15, y: 3.5, "text-anchor": "end" },
      (budget.uncertain ? "~" : "") + (budget.short === "memory" ? `${percent}%` : `${budget.used}/${budget.limit}`),
    ),
  );
}

function tileShape(tile, [x, y], blocked, held) {
  const isUnused = tile.budgets.every((budget) => budget.used === 0);
  const over = tile.budgets.some(isOver);
  const classes = [
    "part tile",
    tile.kind,
    !tile.placed && "unplaced",
    isUnused && "unused",
    (over || blocked) && "bad",
  ];
  return shape(
    "g",
    {
      class: classes.filter(Boolean).join(" "),
      transform: `translate(${x} ${y})`,
      tabindex: 0,
      role: "link",
      ...leadsTo(tile),
    },
    shape("rect", { class: "box", ...TILE, rx: 6 }),
    shape("text", { class: "name", x: 8, y: 17 }, shorten(tile.name, 18)),
    tile.placed && shape("text", { class: "kind", x: TILE.width - 7, y: 17, "text-anchor": "end" }, tile.kind),
    tile.budgets.map(gauge),
    held &&
      shape(
        "g",
        { class: "held", transform: `translate(${TILE.width / 2} 0)` },
        shape("rect", { x: -52, y: -8, width: 104, height: 14, rx: 7 }),
        shape("text", { y: 2.5, "text-anchor": "middle" }, `${held} is held`),
      ),
  );
}

function rounded(points) {
  const towards = ([x, y], [toX, toY]) => {
    const share = Math.min(CORNER / Math.hypot(toX - x, toY - y), 0.5);
    return [x + (toX - x) * share, y + (toY - y) * share];
  };
  const bends = points
    .slice(1, -1)
    .map((at, index) => `L${towards(at, points[index])}Q${at} ${towards(at, points[index + 2])}`);
  return `M${points[0]}${bends.join("")}L${points.at(-1)}`;
}

function connectionShape(connection, { lines, label }, blocked) {
  const d = lines.map(rounded).join("");
  const classes = `part wire ${connection.kind} ${blocked ? "bad" : `hue-${connection.family % HUES}`}`;
  return shape(
    "g",
    { class: classes, tabindex: 0, role: "link", ...leadsTo(connection) },
    shape("path", { class: "halo", d }),
    shape("path", { class: "line", d }),
    shape("circle", { class: "head", cx: lines[0][0][0], cy: lines[0][0][1], r: 2.5 }),
    lines.map((line) => arrowHead(...line.at(-1), line.length === 4 ? 180 : -90)),
    label &&
      shape(
        "text",
        { transform: `translate(${label.x} ${label.y}) rotate(-90)` },
        shorten(connection.name, label.letters),
      ),
  );
}

function ends(connection, tiles) {
  return `${tiles[connection.source].name} → ${connection.targets.map((index) => tiles[index].name).join(", ")}`;
}

export function gridView(grid, name, run) {
  const { tiles, connections } = grid;
  const chain = run?.chain ?? [];
  const waits = (tile) => chain.some((step) => step.agent.includes(tile.placed ? tile.name : `\`${tile.name}\``));
  const held = (tile) => run?.held?.[0] === tile.name && run.held[1];
  const stopped = (connection) => chain.some((step) => `${step.agent}${step.text}`.includes(`\`${connection.name}\``));
  const { corners, routes, ...size } = layOut(tiles, connections);
  const boxes = tiles.map((tile, index) => tileShape(tile, corners[index], waits(tile), held(tile)));
  const wires = connections.map((connection, index) => connectionShape(connection, routes[index], stopped(connection)));
  const picture = diagram(`tiles ${name}`, { ...size, leastScale: 0.62, label: "Tiles" }, boxes, wires);

  const touched = (connection) => [connection.source, ...connection.targets, ...connection.legs.flat()];
  const withEnds = (index) => [wires[index], ...touched(connections[index]).map((tile) => boxes[tile])];
  tiles.forEach((tile, index) => {
    const own = () =>
      connections.flatMap((connection, at) => (touched(connection).includes(index) ? withEnds(at) : []));
    const budgets = tile.budgets.map((budget) => budget.text);
    picture.explain(boxes[index], own, [
      `${tile.kind} tile ${tile.name}${tile.placed ? "" : ", not placed yet"}`,
      ...budgets,
    ]);
  });
  const entries = connections.map((connection, index) => {
    const linked = connection.linked.map((other) => connections[other].name);
    const lines = [
      `${KINDS[connection.kind]} ${connection.name}`,
      ends(connection, tiles),
      connection.detail,
      linked.length > 0 && `linked with ${linked.join(", ")}`,
    ];
    const related = () => [index, ...connection.linked].flatMap(withEnds);
    const hue = stopped(connection) ? "bad" : `hue-${connection.family % HUES}`;
    const key = element("i", { class: `key ${connection.kind} ${hue}` });
    const entry = element(
      "button",
      { class: "link", tabindex: -1, ...leadsTo(connection) },
      key,
      shorten(connection.name, 44),
    );
    for (const part of [wires[index], entry]) picture.explain(part, related, lines);
    return entry;
  });

  const kinds = Object.entries(KINDS).filter(([kind]) => connections.some((connection) => connection.kind === kind));
  const isUncertain = tiles.some((tile) => tile.budgets.some((budget) => budget.uncertain > 0));
  const marked = boxes.findIndex((box) => box.classList.contains("bad"));
  return {
    element: element(
      "section",
      { class: "tiles" },
      element(
        "div",
        { class: "bar" },
        element("span", { class: "faint" }, grid.device),
        legend([...kinds, isUncertain && ["uncertain", "~ depends on the compiler"]]),
        zoomButtons(picture.view),
      ),
      picture.frame,
      (entries.length > 0 || grid.note) &&
        element(
          "footer",
          { class: "scroller" },
          element("div", { class: "index" }, entries),
          grid.note && element("p", { class: "note" }, grid.note),
        ),
    ),
    draw: () => picture.draw(corners[marked]),
  };
}
