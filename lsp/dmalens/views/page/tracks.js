// A timeline's data, unpacked, and arranged into the rows on show.

const GROUPS = {
  pinned: "Pinned",
  chain: "Wait chain",
  critical: "Critical path",
  sequence: "Sequence",
  core: "Cores",
  queue: "Queued channels",
  channel: "Other channels",
  fifo: "Fifo fill",
  op: "Ops",
};
// Beyond this many tracks, the last two groups begin closed.
const FEW_TRACKS = 32;
const LEAST_CRITICAL_SHARE = 0.02;
const UNGROUPED = 3;

export const ROW = 22;
export const ORDERS = {
  "By name": () => 0,
  "Busiest first": (track) => -(track.busy ?? track.peak),
  "Most stalled first": (track) => -track.stalled,
};

function simplified(text) {
  return text.trim().toLowerCase().replaceAll(", ", ",");
}

/** A track is also found by the names that the source has for its op, its tile, and its tasks and kernels. */
function wordsOf(track, labels, tiles) {
  const isOn = ({ name }) => `${track.name} `.includes(`${name} `);
  const work = [...new Set(track.labels)].map((index) => labels[index]).filter((label) => !label.stall);
  const names = [track.written ?? [], ...tiles.filter(isOn).map((tile) => tile.written), work.map(({ text }) => text)];
  return simplified([track.name, ...names.flat()].join("\n"));
}

function unpack(track) {
  const [starts, ends, labels, times, levels] = [[], [], [], [], []];
  for (let at = 0; at < track.spans.length; at += 3) {
    starts.push((ends.at(-1) ?? 0) + track.spans[at]);
    ends.push(starts.at(-1) + track.spans[at + 1]);
    labels.push(track.spans[at + 2]);
  }
  for (let at = 0; at < track.levels.length; at += 2) {
    times.push((times.at(-1) ?? 0) + track.levels[at]);
    levels.push(track.levels[at + 1]);
  }
  const peak = levels.reduce((most, level) => Math.max(most, level), 0);
  return { ...track, starts, ends, labels, times, levels, peak };
}

/** Those of a wait chain come first, in its order. `steps` are their entries in it. */
export function tracksOf(run, tiles) {
  const { labels } = run.timeline;
  const tracks = run.timeline.tracks.map(unpack);
  for (const track of tracks) {
    const stalls = track.labels.map((label, at) => (labels[label].stall ? track.ends[at] - track.starts[at] : 0));
    track.stalled = stalls.reduce((sum, length) => sum + length, 0);
    const critical = (track.critical ?? []).reduce((sum, time, at) => sum + (at % 2 ? time : -time), 0);
    track.isCritical = critical > run.timeline.end * LEAST_CRITICAL_SHARE;
    track.words = wordsOf(track, labels, tiles);
    track.key = `${track.kind} ${track.name}`;
  }
  const chained = new Set();
  run.chain.forEach((step, index) => {
    const named = tracks.filter((track) => track.agent === step.agent);
    const track = named.find((one) => one.last?.state !== "done") ?? named[0];
    if (!track) return;
    track.steps = [...(track.steps ?? []), { ...step, number: index + 1 }];
    chained.add(track);
  });
  return [...chained, ...tracks.filter((track) => !chained.has(track))];
}

/** A row is a group's heading, a track's spans, or the level of its queue or fifo. */
export function rowsOf(tracks, { filter, toggled, order, pinned }) {
  // Among many, the tracks that set the time would lie in a closed group, or far down.
  const own = (track) => (track.isCritical && tracks.length > FEW_TRACKS ? "critical" : track.kind);
  const groupOf = (track) => (pinned.includes(track.key) ? "pinned" : track.steps ? "chain" : own(track));
  const matching = tracks.filter((track) => groupOf(track) === "pinned" || track.words.includes(simplified(filter)));
  return Object.entries(GROUPS).flatMap(([group, title]) => {
    const members = matching.filter((track) => groupOf(track) === group);
    if (group !== "chain") members.sort((one, other) => ORDERS[order](one) - ORDERS[order](other));
    const open = toggled[group] ?? (matching.length <= FEW_TRACKS || !["channel", "fifo"].includes(group));
    const rows = members.flatMap((track) => [
      ...(track.kind === "fifo" ? [] : [{ track }]),
      ...(track.times.length ? [{ track, level: true }] : []),
    ]);
    if (tracks.length <= UNGROUPED || group === "sequence") return rows;
    return members.length ? [{ group, title, open, count: members.length }, ...(open ? rows : [])] : [];
  });
}

/** The index of the first number above `value`. */
export function firstAbove(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The cycle of the whole run that a time on the axis stands for. */
export function cycleAt(folds, time) {
  return folds.reduce((cycle, fold) => cycle + (fold.at < time ? fold.cycles : 0), time);
}
