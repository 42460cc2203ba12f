// Places tiles and routes their connections through the gaps between them, each in a lane of its own.
//
// A connection leaves its source to the right. It enters a tile of the same column from the right, and any other
// from below. One whose route the file has does so at each switch on its way. Unused rows and columns are left out.

export const TILE = { width: 132, height: 104 };
const [LANE, LABELLED_LANE, LETTER] = [7, 17, 6.2];
const MOST_LABELLED = 16;
const MARGIN = 12;

function ranks(numbers) {
  const sorted = [...new Set(numbers)].sort((a, b) => a - b);
  return numbers.map((value) => sorted.indexOf(value));
}

/** Gives each run the first lane that is free from its `low` to its `high`, short runs first. Returns how many. */
function assignLanes(runs) {
  const lanes = [];
  for (const run of runs.toSorted((a, b) => a.high - a.low - (b.high - b.low))) {
    const free = lanes.findIndex((lane) => lane.every((other) => other.high < run.low || run.high < other.low));
    run.lane = free < 0 ? lanes.push([]) - 1 : free;
    lanes[run.lane].push(run);
  }
  return lanes.length;
}

function spread(ports, length) {
  const gap = Math.min((length - 16) / ports.length, 14);
  ports.forEach((port, index) => (port.offset = length / 2 + (index - (ports.length - 1) / 2) * gap));
}

/** Where each column or row begins, and last of all the total. */
function offsets(gaps, size, lane) {
  const found = [MARGIN];
  for (const runs of gaps) found.push(found.at(-1) + size + MARGIN + assignLanes(runs) * lane + (runs.length ? 8 : 0));
  return found;
}

function plan(connection, cells, columnGaps, rowGaps) {
  const source = cells[connection.source];
  const port = (cell, side) => {
    cell[side].push({ cell });
    return cell[side].at(-1);
  };
  const exit = port(source, "right");
  const targets = connection.targets.map((index) => cells[index]);
  const beside = targets.filter((cell) => cell.x === source.x).map((cell) => port(cell, "right"));
  const others = targets.filter((cell) => cell.x !== source.x);
  const branches = [...new Set(others.map((cell) => cell.y))].map((y) => {
    const entries = others.filter((cell) => cell.y === y).map((cell) => port(cell, "below"));
    const reach = [source.x + 0.5, ...entries.map(({ cell }) => cell.x)];
    const branch = { y, entries, low: Math.min(...reach), high: Math.max(...reach) };
    rowGaps[y].push(branch);
    return branch;
  });
  const reach = [source.y, ...beside.map(({ cell }) => cell.y), ...branches.map(({ y }) => y + 0.5)];
  const trunk = { exit, beside, branches, low: Math.min(...reach), high: Math.max(...reach) };
  for (const one of [exit, ...beside]) one.trunk = trunk;
  columnGaps[source.x].push(trunk);
  return trunk;
}

/** Lines that go up take the upper ports, the inner lanes outermost, so that few of them cross. */
function portOrder({ cell, trunk }) {
  const [up, down] = [trunk.low < cell.y, trunk.high > cell.y];
  return up === down ? 0 : (1000 - trunk.lane) * (up ? -1 : 1);
}

function draw({ exit, beside, branches, lane }, laneWidth, lefts, tops) {
  const edge = lefts[exit.cell.x] + TILE.width;
  const x = edge + MARGIN + lane * laneWidth;
  const yOf = (port) => tops[port.cell.y] + port.offset;
  const lines = beside.map((entry) => [
    [edge, yOf(exit)],
    [x, yOf(exit)],
    [x, yOf(entry)],
    [edge, yOf(entry)],
  ]);
  for (const branch of branches) {
    const bottom = tops[branch.y] + TILE.height;
    const y = bottom + MARGIN + branch.lane * LANE;
    for (const entry of branch.entries) {
      const across = lefts[entry.cell.x] + entry.offset;
      lines.push([
        [edge, yOf(exit)],
        [x, yOf(exit)],
        [x, y],
        [across, y],
        [across, bottom],
      ]);
    }
  }
  const heights = lines.flatMap((line) => [line[1][1], line[2][1]]);
  const [top, bottom] = [Math.min(...heights), Math.max(...heights)];
  const letters = Math.floor((bottom - top - 8) / LETTER);
  return { lines, label: laneWidth > LANE && letters > 3 && { x: x + 11, y: (top + bottom) / 2, letters } };
}

/** The corner of each tile, and for each connection a line of points to each of its targets and a place for its name. */
export function layOut(tiles, connections) {
  const [xs, ys] = [ranks(tiles.map((tile) => tile.cell[0])), ranks(tiles.map((tile) => -tile.cell[1]))];
  const cells = tiles.map((_, index) => ({ x: xs[index], y: ys[index], right: [], below: [] }));
  const [columnGaps, rowGaps] = [xs, ys].map((all) => Array.from(new Set(all), () => []));
  const parts = ({ legs, ...whole }) =>
    legs.length ? legs.map(([source, to]) => ({ source, targets: [to] })) : [whole];
  const trunks = connections.map((one) => parts(one).map((part) => plan(part, cells, columnGaps, rowGaps)));
  const laneWidth = connections.length <= MOST_LABELLED ? LABELLED_LANE : LANE;
  const [lefts, tops] = [offsets(columnGaps, TILE.width, laneWidth), offsets(rowGaps, TILE.height, LANE)];
  for (const cell of cells) {
    spread(
      cell.right.sort((a, b) => portOrder(a) - portOrder(b)),
      TILE.height,
    );
    spread(cell.below, TILE.width);
  }
  return {
    width: lefts.at(-1),
    height: tops.at(-1),
    corners: cells.map(({ x, y }) => [lefts[x], tops[y]]),
    routes: trunks.map((own) => {
      const drawn = own.map((trunk) => draw(trunk, laneWidth, lefts, tops));
      return { lines: drawn.flatMap(({ lines }) => lines), label: drawn[0].label };
    }),
  };
}
