// The frame of the page: the choice of run, the tabs, and the messages from the editor.

import { dataflowView } from "./dataflow.js";
import { choice, element, link, refill } from "./dom.js";
import { hideTip } from "./gestures.js";
import { gridView } from "./grid.js";
import { data, followTheme, inEditor, remembered, reveal, save, tell } from "./host.js";
import { patternView } from "./pattern.js";
import { sourcePane } from "./source.js";
import { timelineView } from "./timeline.js";
import { countsOf, findingsOf, statusOf, verdictOf } from "./verdict.js";

const fileName = data.name.split(/[\\/]/).pop();
const state = remembered("page", { tab: null, subject: null });
const pattern = patternView(data.patterns, data.pattern);
const header = element("header");
const tabs = element("div", { role: "tablist", keydown: stepTab });
const panel = element("main", { role: "tabpanel" });
let view = null;

/** Each view has an `element`, and may have `draw`. */
function viewsOf(subject) {
  const { name, run, grid, dataflow } = subject ?? {};
  return [
    dataflow && ["Dataflow", () => dataflowView(dataflow, name, run)],
    run?.timeline && ["Timeline", () => timelineView(run, data.grids[grid]?.tiles ?? [])],
    grid !== undefined && ["Tiles", () => gridView(data.grids[grid], name, run)],
    (!dataflow || data.patterns.length > 0) && ["Pattern", () => pattern],
  ].filter(Boolean);
}

/** A choice from the menu holds until the editor asks for another subject than it did last. */
function firstSubject() {
  const asked = data.subjects[data.subject]?.name;
  if (asked !== state.asked) Object.assign(state, { asked, subject: null });
  const chosen = data.subjects.findIndex((subject) => subject.name === state.subject);
  return chosen < 0 ? data.subject : chosen;
}

function showSubject(index) {
  const subject = data.subjects[index];
  const choose = (chosen) => {
    state.subject = data.subjects[chosen].name;
    showSubject(chosen);
    header.querySelector("select").focus();
    save();
  };
  const names = data.subjects.map((one) => {
    const words = [one.run?.status, ...countsOf(findingsOf(one, data.findings)).map(([, text]) => text)].filter(
      Boolean,
    );
    return words.length > 0 ? `${one.name}: ${words.join(", ")}` : one.name;
  });
  refill(
    header,
    element("h1", { title: data.name }, fileName),
    names.length > 1 ? choice("Entry point", names, index, choose) : subject && link(subject, subject.name),
    statusOf(subject?.run, findingsOf(subject, data.findings)),
    subject?.dataflow && data.linted && element("span", { class: "faint" }, "on unknown or sample arguments"),
  );
  const views = viewsOf(subject);
  const tab = ([name]) => {
    const click = () => {
      state.tab = name;
      showTab(subject, views);
      save();
    };
    return element("button", { role: "tab", click }, name);
  };
  refill(tabs, views.map(tab));
  showTab(subject, views);
}

/** A hang shows best on the timeline, an overrun in its pattern, and a full tile among the tiles. */
function tabOfWorst(subject, [worst]) {
  const code = subject?.run?.code ?? (worst && countsOf([worst]).length > 0 ? worst.code : "");
  const overruns = ({ sides }) => sides.some((side) => side.overrun);
  if (code === "out-of-bounds" && data.patterns.some(overruns)) return "Pattern";
  return code.endsWith("-exhausted") ? "Tiles" : null;
}

function showTab(subject, views) {
  const findings = findingsOf(subject, data.findings);
  const wanted = state.tab ?? tabOfWorst(subject, findings);
  const [name, build] = views.find(([one]) => one === wanted) ?? views[0];
  for (const tab of tabs.children) {
    tab.setAttribute("aria-selected", tab.textContent === name);
    tab.tabIndex = tab.textContent === name ? 0 : -1;
  }
  hideTip();
  view = build();
  panel.setAttribute("aria-label", name);
  const elsewhere = data.findings.filter((finding) => !findings.includes(finding));
  // Beside a pattern, the story of the run would take its room.
  const run =
    view !== pattern || views.length === 1 || subject?.run?.code === "out-of-bounds" ? subject?.run : undefined;
  refill(panel, verdictOf(run, findings, elsewhere, data.moreFindings), view.element);
  view.draw?.();
}

function stepTab({ key, target }) {
  const next = {
    ArrowRight: target.nextElementSibling ?? tabs.firstElementChild,
    ArrowLeft: target.previousElementSibling ?? tabs.lastElementChild,
  }[key];
  next?.focus();
  next?.click();
}

document.addEventListener("click", ({ target }) => {
  const place = target.closest("[data-line]")?.dataset;
  if (place) reveal({ line: Number(place.line), column: Number(place.column) });
});
// Shapes are not buttons, so Enter does not click them by itself.
document.addEventListener("keydown", (event) => {
  if (event.target instanceof SVGElement && (event.key === "Enter" || event.key === " ")) {
    event.preventDefault();
    event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
});
if (inEditor) {
  addEventListener("message", ({ data: message }) => {
    if (message?.type === "pattern" && message.pattern) pattern.show(message.pattern);
  });
}

document.body.append(element("div", { class: "pictures" }, element("div", { class: "top" }, header, tabs), panel));
if (!inEditor) document.body.append(sourcePane(fileName, data.source, pattern.showLine));
followTheme(() => view?.draw?.());
showSubject(firstSubject());
tell({ type: "ready" });
