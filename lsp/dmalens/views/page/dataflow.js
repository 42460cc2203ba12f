// A Handshake circuit or the channels of AIR, as Python has laid it out, with the waits of a deadlock marked.

import { arrowHead, diagram } from "./diagram.js";
import { counted, element, leadsTo, legend, shape } from "./dom.js";
import { zoomButtons } from "./gestures.js";

const [HEIGHT, PITCH, MARGIN] = [22, 52, 28];

const topOf = (rank) => MARGIN + rank * PITCH;

function nodeShape(node) {
  const classes = `part node ${node.role}${node.steps.length ? " bad" : node.flagged ? " flagged" : ""}`;
  const transform = `translate(${MARGIN + node.x} ${topOf(node.rank)})`;
  const badge = `translate(${-node.width / 2 - 1} 0)`;
  return shape(
    "g",
    { class: classes, transform, tabindex: 0, role: "link", ...leadsTo(node) },
    shape("rect", {
      class: "box",
      x: -node.width / 2,
      width: node.width,
      height: HEIGHT,
      rx: node.role === "port" ? 11 : 4,
    }),
    shape("text", { y: 15 }, node.label),
    node.steps.length > 0 &&
      shape(
        "g",
        { class: "step", transform: badge },
        shape("circle", { r: 8 }),
        shape("text", { y: 3.5 }, node.steps[0]),
      ),
  );
}

/** Straight through each rank, and curved between them. An edge that leads back turns round at both ends. */
function pathOf(edge, source, target) {
  const back = target.rank <= source.rank;
  let [x, y] = [MARGIN + source.x + edge.leavesAt, topOf(source.rank) + HEIGHT];
  let d = `M${x} ${y}`;
  const curveTo = (toX, toY, turn) => {
    const middle = y === toY ? y + turn : (y + toY) / 2;
    d += `C${x} ${middle} ${toX} ${middle} ${toX} ${toY}`;
    [x, y] = [toX, toY];
  };
  for (const [across, rank] of edge.bends) {
    curveTo(MARGIN + across, topOf(rank) + (back ? HEIGHT : 0), 20);
    y = topOf(rank) + (back ? 0 : HEIGHT);
    d += `V${y}`;
  }
  if (back) d += `V${(y -= 6)}`;
  curveTo(MARGIN + target.x + edge.arrivesAt, topOf(target.rank) - 6, -18);
  return [d, x, y + 6];
}

function edgeShape(edge, source, target) {
  const [d, x, y] = pathOf(edge, source, target);
  const classes = ["part wire", edge.type === "none" && "control", edge.blocked && "bad"].filter(Boolean).join(" ");
  const token = { class: "token", cx: MARGIN + source.x + edge.leavesAt, cy: topOf(source.rank) + HEIGHT + 6, r: 4 };
  return shape(
    "g",
    { class: classes, ...leadsTo(source) },
    shape("path", { class: "halo", d }),
    shape("path", { class: "line", d }),
    arrowHead(x, y, 90),
    edge.tokens && shape("circle", token),
  );
}

export function dataflowView(graph, name, run) {
  const { nodes, edges } = graph;
  const boxes = nodes.map(nodeShape);
  const wires = edges.map((edge) => edgeShape(edge, nodes[edge.source], nodes[edge.target]));
  const height = topOf(Math.max(...nodes.map((node) => node.rank))) + HEIGHT + MARGIN;
  const size = { width: graph.width + 2 * MARGIN, height, leastScale: 0.75, label: "Dataflow graph" };
  const picture = diagram(`dataflow ${name}`, size, wires, boxes);

  const withEnds = (index) => [wires[index], boxes[edges[index].source], boxes[edges[index].target]];
  nodes.forEach((node, index) => {
    const own = () =>
      edges.flatMap(({ source, target }, at) => (source === index || target === index ? withEnds(at) : []));
    const waits = node.steps.map((step) => run.chain[step - 1].text.replaceAll("`", ""));
    picture.explain(boxes[index], own, [
      node.text,
      node.firings !== undefined && `fired ${counted(node.firings, "time")}`,
      ...waits,
    ]);
  });
  edges.forEach((edge, index) => {
    const lines = [edge.type ? `${edge.name} : ${edge.type}` : edge.name, edge.tokens && `left here: ${edge.tokens}`];
    picture.explain(wires[index], () => withEnds(index), lines);
  });

  const first = nodes.find((node) => node.steps.includes(1)) ?? nodes.find((node) => node.steps.length);
  const centre = first ?? nodes.find((node) => node.flagged) ?? nodes.find((node) => node.rank === 0) ?? nodes[0];
  const keys = legend([
    ["data", "data"],
    edges.some((edge) => edge.type === "none") && ["control", "control"],
    edges.some((edge) => edge.tokens) && ["token", "token left"],
    first && ["bad", "waits"],
  ]);
  const cut = `Only the ${nodes.length} ops nearest to the ${first ? "deadlock" : "start"} are drawn; ${graph.leftOut} more are not.`;
  return {
    element: element(
      "section",
      { class: "dataflow" },
      element("div", { class: "bar" }, keys, zoomButtons(picture.view)),
      picture.frame,
      graph.leftOut > 0 && element("footer", { class: "note" }, cut),
    ),
    draw: () => picture.draw([MARGIN + centre.x, topOf(centre.rank)]),
  };
}
