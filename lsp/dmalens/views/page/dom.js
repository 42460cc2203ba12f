// Builds elements. Strings only ever become text nodes or attribute values, so text from the IR stays text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

/** A message, with its names in backquotes set as code. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

/** The attributes that make an element lead to a place in the source. */
export function leadsTo(place) {
  return { "data-line": place.line, "data-column": place.column };
}

export function link(place, ...children) {
  return element("button", { class: "link", ...leadsTo(place) }, children);
}

export function button(label, title, click) {
  return element("button", { class: "tool", title, "aria-label": title, click }, label);
}

export function choice(label, options, selected, choose) {
  const items = options.map((option) => element("option", {}, option));
  const select = element("select", { "aria-label": label, change: () => choose(select.selectedIndex) }, items);
  select.selectedIndex = selected;
  return select;
}

export function legend(entries) {
  const key = ([kind, text]) => element("span", {}, element("i", { class: `key ${kind}` }), text);
  return element("div", { class: "legend" }, entries.filter(Boolean).map(key));
}

export function number(value) {
  return value.toLocaleString("en-US");
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** Generated names tend to differ at their ends, so the middle goes. */
export function shorten(text, most) {
  const kept = Math.floor((most - 1) / 2);
  return text.length > most ? `${text.slice(0, most - 1 - kept)}…${text.slice(-kept)}` : text;
}
