// The result, as page.py wrote it into `data`. A node is a variable's position in `names`.

const { names, labels, boxTexts, colours, overview, blanket: savedBlanket } = data;
const byConfidence = data.measure === "confidence";

const NO_NUMBERS = { strength: NaN, confidence: NaN, direction_confidence: NaN, effect: NaN, rows: NaN };
const edgeFields = Object.entries(data.edges);
const edges = (data.edges.source ?? []).map((_, index) => {
  const edge = { index, ...NO_NUMBERS };
  for (const [field, values] of edgeFields) edge[field] = values[index];
  return edge;
});

const links = names.map(() => []);
for (const edge of edges) {
  links[edge.source].push(edge);
  if (edge.target !== edge.source) links[edge.target].push(edge);
}

const isKnown = (number) => !Number.isNaN(number);
const farEnd = (edge, node) => (edge.source === node ? edge.target : edge.source);
const edgesInto = (node) => links[node].filter((edge) => edge.target === node);

/** For sorting edges or members. One without a number comes last. */
function strongestFirst(a, b) {
  const descending = (field) => {
    const [x, y] = [a, b].map((item) => (isKnown(item[field]) ? item[field] : -Infinity));
    return (x < y) - (x > y);
  };
  return descending("confidence") || descending("strength");
}

/** What the far end of an edge is to this node. */
function roleBy(edge, node) {
  if (edge.source === edge.target) return "own past";
  if (!edge.directed) return "neighbour";
  return edge.target === node ? "parent" : "child";
}

/** Of a node's edges to each other node, the one of the shortest lag; on a tie, the one into it. */
function nearest(node, among) {
  const found = new Map();
  const distance = (edge) => 2 * edge.lag + (edge.source === node);
  for (const edge of among) {
    const other = farEnd(edge, node);
    const known = found.get(other);
    if (other !== node && (!known || distance(edge) < distance(known))) found.set(other, edge);
  }
  return found;
}

/** A blanket's members by node, as `Network.blanket` gives them. The filter has no say in this. */
function membersOf(target) {
  if (savedBlanket?.target === target) {
    return new Map(savedBlanket.members.map((member) => [member.node, member]));
  }
  const members = new Map();
  for (const [node, edge] of nearest(target, links[target])) {
    const role = edge.tie ? "member" : roleBy(edge, target);
    members.set(node, { node, role, strength: edge.strength, confidence: edge.confidence, via: [] });
  }
  if (savedBlanket) return members; // It does not hold all the edges that would give spouses.

  const outgoing = links[target].filter((edge) => edge.source === target);
  for (const [child, own] of nearest(target, outgoing)) {
    for (const [node, theirs] of nearest(child, edgesInto(child))) {
      const known = members.get(node);
      if (node === target || (known && known.role !== "spouse")) continue;
      // The weaker edge into the best shared child, written so that a blank acts as in Python.
      const weaker = theirs.strength < own.strength ? theirs.strength : own.strength;
      const strength = !known || weaker > known.strength ? weaker : known.strength;
      const via = [...(known?.via ?? []), child];
      members.set(node, { node, role: "spouse", strength, confidence: NaN, via });
    }
  }
  return members;
}

/** The edges that make a spouse one. */
function spouseEdges({ node, via }) {
  const children = new Set(via);
  return links[node].filter((edge) => edge.source === node && children.has(edge.target));
}

// A view is { node, edge, least }: the chosen variable and edge, or null, and the filter's level.
// The address holds all of it, so nothing on the page can disagree with the browser's history.

const homeNode = savedBlanket?.target ?? null;
const NO_FILTER = -Infinity;
const homeLeast = data.atLeast ?? NO_FILTER;
const nodeNamed = new Map(names.map((name, node) => [name, node]));

function addressOf({ node, edge, least }) {
  const fields = new URLSearchParams();
  if (node !== homeNode) fields.set("variable", names[node]);
  if (edge) {
    fields.set("from", names[edge.source]);
    fields.set("to", names[edge.target]);
    if (edge.lag) fields.set("lag", edge.lag);
  }
  if (least !== homeLeast) fields.set("least", least === NO_FILTER ? "none" : least);
  return `#${fields}`;
}

function viewAt(address) {
  const fields = new URLSearchParams(address.slice(1));
  const [node, source, target] = ["variable", "from", "to"].map((f) => nodeNamed.get(fields.get(f)));
  const edge = links[source]?.find(
    (e) => e.source === source && e.target === target && e.lag === Number(fields.get("lag")));
  const asked = Number.parseFloat(fields.get("least"));
  const least = !fields.has("least") ? homeLeast : isKnown(asked) ? asked : NO_FILTER;
  const stranger = node === undefined ? fields.get("variable") : null;
  return { node: node ?? homeNode, edge: edge ?? null, least, stranger };
}

let view = viewAt(location.hash);
const passes = (edge) => edge.level >= view.least;
