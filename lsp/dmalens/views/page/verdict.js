// How a run ended, and the chain of waits if it hung.

import { element, link, number, prose } from "./dom.js";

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

export function verdictOf(run) {
  if (!run.reason && !run.warnings.length) return null;
  return element(
    "div",
    { class: `verdict ${run.status}` },
    run.reason && element("ul", { class: "reason" }, item({ ...run.reason, text: sentence(run.reason.text) })),
    run.chain.length > 1 && element("ol", { class: "chain", "aria-label": "Wait chain" }, run.chain.map(item)),
    run.advice && element("p", { class: "faint" }, prose(`${sentence(run.advice)}.`)),
    run.warnings.length > 0 && element("ul", { class: "warnings", "aria-label": "Warnings" }, run.warnings.map(item)),
  );
}
