// The page's data, and what differs between VS Code's panel and a browser: where a click leads, what is remembered, and the theme.

const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : null;
const saved = editor?.getState() ?? {};

export const data = JSON.parse(document.getElementById("data").textContent);
// When the panel turns to another file, only the tab is kept.
const state = saved.file === data.name ? saved : { file: data.name, page: { tab: saved.page?.tab } };

export const inEditor = editor !== null;

export function tell(message) {
  editor?.postMessage(message);
}

/** A part of the state, which outlives a reload of the panel once `save` is called. */
export function remembered(name, defaults) {
  state[name] = { ...defaults, ...state[name] };
  return state[name];
}

export function save() {
  editor?.setState(state);
}

export function reveal({ line, column }) {
  if (!line) return;
  if (inEditor) tell({ type: "reveal", line, column });
  else document.dispatchEvent(new CustomEvent("reveal", { detail: line }));
}

export function followTheme(changed) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const has = (name) => document.body.classList.contains(`vscode-${name}`);
    const light = has("light") || has("high-contrast-light");
    const dark = !light && (has("dark") || has("high-contrast") || system.matches);
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    changed();
  };
  system.addEventListener("change", apply);
  new MutationObserver(apply).observe(document.body, { attributes: true });
  apply();
}
