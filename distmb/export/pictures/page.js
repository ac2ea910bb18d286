"use strict";
// Names reach the page only through textContent and the canvas, so none is ever read as markup.

const MAX_DRAWN = 50; // members of one blanket
const MAX_MATCHES = 20;
const HEADINGS = {
  parent: "Parents",
  child: "Children",
  neighbour: "Neighbours (direction open)",
  spouse: "Spouses",
  member: "Members",
};

const byId = (id) => document.getElementById(id);
const { names, labels, colours, overview } = data;
const edges = data.edges.map(([source, target, directed, weight], index) => (
  { source, target, directed, weight, index, width: data.widths[index] }));
const links = names.map(() => []);
for (const edge of edges) {
  links[edge.source].push(edge);
  links[edge.target].push(edge);
}

// Confidence has a scale of its own; strengths are stepped through one by one.
const byConfidence = data.measure === "confidence";
const steps = byConfidence
  ? Array.from({ length: 101 }, (_, i) => i / 100)
  : [...new Set([0, ...edges.map((edge) => edge.weight)])].sort((a, b) => a - b);
const passes = (edge) => edge.weight >= steps[byId("slider").value];
const format = (weight) => weight.toFixed(byConfidence ? 2 : 1);
let focus = null;

const cy = cytoscape({
  container: byId("graph"),
  minZoom: 0.03,
  maxZoom: 2.5,
  autounselectify: true,
  style: [
    { selector: "node", style: {
      label: "data(label)", "background-color": "data(fill)", shape: "round-rectangle",
      width: "data(width)", height: "data(height)", "border-width": 1, "border-color": "#8795a8",
      "font-family": "Arial, sans-serif", "font-size": 12, "text-valign": "center",
      "text-wrap": "wrap" } },
    { selector: "edge", style: {
      width: "data(width)", "curve-style": "straight", "line-color": colours.fixed,
      "target-arrow-color": colours.fixed, "target-arrow-shape": "triangle", "arrow-scale": 0.8 } },
    { selector: "edge[shares]", style: {
      "curve-style": "unbundled-bezier", "edge-distances": "node-position",
      "control-point-weights": "data(shares)", "control-point-distances": "data(distances)" } },
    { selector: "edge[!directed]", style: {
      "line-style": "dashed", "line-color": colours.open, "target-arrow-shape": "none" } },
  ],
});

/** Each member's role and weight, by the edges that pass the slider, and those edges. */
function blanketOf(target) {
  const members = new Map();
  const own = links[target].filter(passes);
  const joining = [...own];
  for (const { source, target: head, directed, weight } of own) {
    const role = !directed ? "neighbour" : source === target ? "child" : "parent";
    members.set(source === target ? head : source, { role, weight });
  }
  for (const down of own.filter((edge) => edge.source === target)) {
    for (const edge of links[down.target].filter(passes)) {
      if (edge.target !== down.target || edge === down) continue;
      joining.push(edge);
      const known = members.get(edge.source) ?? { role: "spouse", weight: 0 };
      if (known.role === "spouse") {
        const weight = Math.max(known.weight, Math.min(down.weight, edge.weight));
        members.set(edge.source, { role: "spouse", weight });
      }
    }
  }
  // A saved blanket knows its roles better than its few edges tell.
  if (data.roles[target] === "target") {
    for (const [node, member] of members) member.role = data.roles[node];
  }
  const ranked = [...members].map(([node, member]) => ({ node, ...member }));
  return { members: ranked.sort((a, b) => b.weight - a.weight || 0), joining };
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12px Arial, sans-serif";

function sizeOf(node) {
  const lines = labels[node].split("\n");
  const widest = Math.max(...lines.map((line) => ruler.measureText(line).width));
  return { width: widest + 16, height: 10 + 13 * lines.length };
}

/** Left to right: parents and neighbours, the target, children, spouses. */
function arrange(target, members) {
  const having = (...roles) => members.filter((m) => roles.includes(m.role)).map((m) => m.node);
  const columns = [having("parent", "neighbour"), [target], having("child", "member"), having("spouse")];
  const places = {};
  const gap = Math.max(70, 7 * Math.max(...columns.map((column) => column.length)));
  let left = 0;
  for (const column of columns.filter((column) => column.length)) {
    const sizes = column.map(sizeOf);
    const width = Math.max(...sizes.map((size) => size.width));
    const step = Math.max(...sizes.map((size) => size.height)) + 12;
    column.forEach((node, i) => {
      places[node] = { x: left + width / 2, y: step * (i - (column.length - 1) / 2) };
    });
    left += width + gap;
  }
  return places;
}

function draw(places, shown, roles, bends = {}) {
  const nodes = Object.entries(places).map(([id, position]) => ({
    data: { id, label: labels[id], fill: colours[roles[id] ?? ""], ...sizeOf(id) },
    position: { ...position },
  }));
  const lines = shown.filter((edge) => edge.source in places && edge.target in places).map((edge) => {
    // An edge within a column swings out, or it would hide behind the nodes in between.
    const upright = places[edge.source].x === places[edge.target].x;
    const [shares, distances] = bends[edge.index] ?? (upright ? [[0.5], [120]] : []);
    return { data: { ...edge, id: `e${edge.index}`, ...(shares && { shares, distances }) } };
  });
  cy.batch(() => {
    cy.elements().remove();
    cy.add([...nodes, ...lines]);
  });
}

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

function item(node, detail = "") {
  const button = element("button", names[node], element("small", detail && ` ${detail}`));
  button.onclick = () => select(node);
  return element("li", button);
}

function showOverview() {
  const shown = Object.keys(overview.bends).map((index) => edges[index]).filter(passes);
  draw(overview.places, shown, data.roles, overview.bends);
  byId("note").textContent = overview.note && `${overview.note} Search reaches every variable.`;
  byId("blanket").replaceChildren();
}

function showBlanket(target) {
  const { members, joining } = blanketOf(target);
  const drawn = members.slice(0, MAX_DRAWN);
  const roles = Object.fromEntries([[target, "target"], ...drawn.map((m) => [m.node, m.role])]);
  draw(arrange(target, drawn), joining, roles);
  byId("note").textContent = members.length > drawn.length
    ? `Drawing the strongest ${drawn.length} of ${members.length} members.` : "";
  const panel = byId("blanket");
  panel.replaceChildren(element("h2", names[target]));
  if (!members.length) panel.append(element("p", "Its blanket is empty."));
  for (const [role, title] of Object.entries(HEADINGS)) {
    const list = element("ul", "");
    list.id = role;
    for (const m of members) if (m.role === role) list.append(item(m.node, format(m.weight)));
    const heading = element("h3", title);
    heading.style.background = colours[role];
    if (list.children.length) panel.append(heading, list);
  }
}

function refresh() {
  const least = format(steps[byId("slider").value]);
  byId("threshold").textContent =
    `Least ${data.measure} ${least}: ${edges.filter(passes).length} of ${edges.length} edges`;
  if (focus === null) showOverview();
  else showBlanket(focus);
}

function zoom(level) {
  cy.zoom({ level, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
}

function select(node) {
  focus = node;
  byId("search").value = "";
  byId("matches").replaceChildren();
  refresh();
  cy.fit(undefined, 30);
  zoom(Math.min(cy.zoom(), 1.5));
}

// Search ignores case and accents; an exact name comes first, then the shortest.
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const folded = names.map(fold);

byId("search").oninput = ({ target: { value } }) => {
  const wanted = fold(value.trim());
  const found = wanted ? [...names.keys()].filter((node) => folded[node].includes(wanted)) : [];
  const rank = (node) => (names[node] === value ? 0 : names[node].length);
  found.sort((a, b) => rank(a) - rank(b));
  byId("matches").replaceChildren(...found.slice(0, MAX_MATCHES).map((node) => item(node)));
  if (wanted && !found.length) byId("matches").append(element("li", "No such variable."));
};
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter") byId("matches").querySelector("button")?.click();
};
byId("slider").max = steps.length - 1;
byId("slider").oninput = refresh;
byId("overview").onclick = () => select(null);
byId("zoom-in").onclick = () => zoom(cy.zoom() * 1.4);
byId("zoom-out").onclick = () => zoom(cy.zoom() / 1.4);
cy.on("tap", "node", (event) => select(Number(event.target.id())));
select(null);
