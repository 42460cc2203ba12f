// How a run ended, and the chain of waits if it hung.

import { element, link, number, prose, shape } from "./dom.js";

function sentence(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function item(entry) {
  return element(
    "li",
    {},
    link(entry, element("span", {}, prose(entry.text)), element("small", {}, `line ${entry.line}`)),
  );
}

export function statusOf(run) {
  const estimate = run.cycles !== null && element("span", { class: "faint" }, `about ${number(run.cycles)} cycles`);
  return [element("span", { class: `badge ${run.status}` }, run.status), estimate];
}

/** A buffer from its first element to its last. A part is as high as the share of it that is reached. */
function bar(shares) {
  const parts = shares.map((share, x) => {
    const height = share && 20 + 0.8 * share;
    return shape("rect", { x, y: 100 - height, width: 1, height, class: share < 100 && "partly" });
  });
  return shape("svg", { viewBox: `0 0 ${shares.length} 100`, preserveAspectRatio: "none", "aria-hidden": true }, parts);
}

function coverageOf(rows) {
  const row = ({ name, text, shares }) => [
    element("code", {}, name),
    shares.length ? bar(shares) : element("span"),
    element("span", { class: "faint" }, text),
  ];
  return element("div", { class: "coverage", role: "group", "aria-label": "Coverage of the arguments" }, rows.map(row));
}

function timingOf({ bottleneck, path, changes, notes }) {
  const stage = (entry) => element("li", {}, link(entry, element("b", {}, entry.share), entry.text));
  const change = (entry) => item({ ...entry, text: sentence(entry.text) });
  return element(
    "div",
    { class: "timing" },
    bottleneck && element("div", {}, prose(bottleneck)),
    element(
      "details",
      {},
      element("summary", {}, "Critical path, what would gain most, and assumed costs"),
      element("ul", { class: "path", "aria-label": "Critical path" }, path.map(stage)),
      element("ul", { "aria-label": "What would gain most" }, changes.map(change)),
      notes.map((note) => element("p", { class: "faint" }, prose(note))),
    ),
  );
}

export function verdictOf(run) {
  if (!run.reason && !run.warnings.length && !run.coverage.length && !run.timing) return null;
  return element(
    "div",
    { class: `verdict ${run.status}` },
    run.reason && element("ul", { class: "reason" }, item({ ...run.reason, text: sentence(run.reason.text) })),
    run.chain.length > 1 && element("ol", { class: "chain", "aria-label": "Wait chain" }, run.chain.map(item)),
    run.advice && element("p", { class: "faint" }, prose(`${sentence(run.advice)}.`)),
    run.warnings.length > 0 && element("ul", { class: "warnings", "aria-label": "Warnings" }, run.warnings.map(item)),
    run.timing && timingOf(run.timing),
    run.coverage.length > 0 && coverageOf(run.coverage),
  );
}
