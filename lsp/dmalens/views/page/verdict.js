// How a run ended, and the chain of waits if it hung.

import { counted, element, link, number, prose, shape } from "./dom.js";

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

const SERIOUS = ["error", "warning"];

/** Those of the quick rules and those of the run, the worst first. */
export function findingsOf(subject, all) {
  const rank = (finding) => (SERIOUS.includes(finding.severity) ? SERIOUS.indexOf(finding.severity) : SERIOUS.length);
  return [...(subject?.findings.map((index) => all[index]) ?? all), ...(subject?.run?.warnings ?? [])].sort(
    (one, other) => rank(one) - rank(other),
  );
}

/** Such as "1 error", for each serious kind that there is. */
export function countsOf(findings) {
  const counts = SERIOUS.map((kind) => [kind, findings.filter((one) => one.severity === kind).length]);
  return counts.filter(([, count]) => count > 0).map(([kind, count]) => [kind, counted(count, kind)]);
}

/** A run that completes is green only if nothing is wrong with it. */
export function statusOf(run, findings) {
  const counts = countsOf(findings);
  const tone = run?.status === "completed" && counts.length > 0 ? "doubted" : run?.status;
  const hasEstimate = run && run.cycles !== null;
  return [
    run && element("span", { class: `badge ${tone}` }, run.status),
    counts.map(([kind, text]) => element("span", { class: `badge ${kind}` }, text)),
    hasEstimate && element("span", { class: "faint" }, `about ${counted(run.cycles, "cycle")}`),
  ];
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

function findingList(label, findings) {
  const entry = (finding) => {
    const made = item({ ...finding, text: `${finding.severity}[${finding.code}]: ${finding.text}` });
    made.className = finding.severity;
    return made;
  };
  return findings.length > 0 && element("ul", { class: "warnings", "aria-label": label }, findings.map(entry));
}

function endingOf({ reason, chain, closesOn, advice }) {
  return [
    reason && element("ul", { class: "reason" }, item({ ...reason, text: sentence(reason.text) })),
    chain.length > 1 && element("ol", { class: "chain", "aria-label": "Wait chain" }, chain.map(item)),
    chain.length > 1 && closesOn && element("p", { class: "closing" }, `↩ and that waits for ${closesOn}, in a cycle`),
    advice && element("p", { class: "faint" }, prose(`${sentence(advice)}.`)),
  ];
}

function factsOf({ outputs, notes, timing, coverage }) {
  const output = (text, index) => element("p", { class: "output" }, `Output ${index}: `, element("code", {}, text));
  return [
    outputs.map(output),
    notes.length > 0 && element("ul", { class: "faint", "aria-label": "Assumptions" }, notes.map(item)),
    timing && timingOf(timing),
    coverage.length > 0 && coverageOf(coverage),
  ];
}

/** `elsewhere` are the findings in the rest of the file, of which `more` are not listed. */
export function verdictOf(run, findings, elsewhere, more) {
  const summary = `${counted(elsewhere.length + more, "finding")} elsewhere in this file`;
  const made = element(
    "div",
    { class: `verdict ${run?.status ?? "undecided"}` },
    run && endingOf(run),
    findingList("Findings", findings),
    elsewhere.length + more > 0 &&
      element(
        "details",
        { open: countsOf(elsewhere).length > 0 && "" },
        element("summary", {}, summary + (more ? `; ${number(more)} are not listed` : "")),
        findingList("Findings elsewhere", elsewhere),
      ),
    run && factsOf(run),
  );
  return made.hasChildNodes() ? made : null;
}
