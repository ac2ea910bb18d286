// The picture: Graphviz's layout for the overview, and columns by role around a chosen variable.

const MAX_DRAWN = 60; // members of one blanket
const FONT = 'Arial, "Liberation Sans", sans-serif';
const HEADINGS = {
  parent: "Parents", child: "Children", neighbour: "Neighbours", spouse: "Spouses", member: "Members",
};

const cy = cytoscape({
  container: byId("graph"),
  minZoom: 0.03,
  maxZoom: 3,
  autounselectify: true,
  boxSelectionEnabled: false,
  style: [
    { selector: "node", style: {
      label: "data(label)", shape: "round-rectangle", width: "data(width)", height: "data(height)",
      "font-family": FONT, "font-size": 12, "text-valign": "center", "text-wrap": "wrap" } },
    { selector: ".variable", style: {
      "background-color": "data(fill)", "border-width": 1, "border-color": "#8795a8" } },
    { selector: ".target", style: { "border-width": 2.5, "border-color": "#1c2733" } },
    { selector: ".heading", style: { "background-opacity": 0, "font-weight": "bold", events: "no" } },
    { selector: ".tier", style: {
      "background-color": "#f1f1ee", "z-compound-depth": "bottom", events: "no",
      "text-margin-x": "data(shift)" } },
    { selector: "edge", style: {
      width: "data(width)", "line-style": "data(line)", "line-color": "data(colour)",
      "curve-style": "bezier", "control-point-step-size": 30, "z-index": 2,
      "loop-direction": "0deg", "loop-sweep": "-50deg",
      "target-arrow-color": "data(colour)", "arrow-scale": 0.8,
      label: "data(mark)", color: "data(colour)", "font-family": FONT, "font-size": "data(letter)",
      "min-zoomed-font-size": 6, "text-events": "yes", "text-background-color": "#fff",
      "text-background-opacity": 1, "text-background-shape": "round-rectangle",
      "text-background-padding": 1.5, "text-border-color": "data(colour)",
      "text-border-opacity": 1, "text-border-width": 0.6 } },
    { selector: "edge[?directed]", style: { "target-arrow-shape": "triangle" } },
    { selector: "edge[start]", style: {
      "source-endpoint": "data(start)", "target-endpoint": "data(end)" } },
    { selector: "edge:loop", style: { "control-point-step-size": "data(reach)" } },
    { selector: "edge[side]", style: { "loop-direction": "data(side)", "loop-sweep": "-30deg" } },
    { selector: "edge[shares]", style: {
      "curve-style": "unbundled-bezier", "edge-distances": "node-position",
      "control-point-weights": "data(shares)", "control-point-distances": "data(distances)" } },
    { selector: "edge.aside", style: {
      "line-color": colours.pale, "target-arrow-color": colours.pale, label: "", "z-index": 1 } },
    // Where edges crowd together, a mark keeps to one end.
    { selector: "edge[?markAtSource]", style: {
      label: "", "source-label": "data(mark)", "source-text-offset": "data(offset)" } },
    { selector: "edge[?markAtTarget]", style: {
      label: "", "target-label": "data(mark)", "target-text-offset": "data(offset)" } },
    { selector: "edge.aside.lit", style: { label: "data(mark)" } },
    { selector: "edge.lit, edge.chosen", style: {
      "line-color": "data(colour)", "target-arrow-color": "data(colour)", "z-index": 3 } },
    { selector: "edge.chosen", style: {
      "underlay-color": colours.target, "underlay-opacity": 0.7, "underlay-padding": 5 } },
    { selector: ".dim", style: { opacity: 0.2 } },
  ],
});

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${FONT}`;

function sizeOf(text) {
  const lines = text.split("\n");
  const widest = Math.max(...lines.map((line) => ruler.measureText(line).width));
  return { width: widest + 16, height: 9 + 13 * lines.length };
}

function variableBox(node, role, { x, y }, width) {
  const size = sizeOf(boxTexts[node]);
  return {
    classes: role === "target" ? "variable target" : "variable",
    data: { id: node, label: boxTexts[node], fill: colours[role], ...size, width: width ?? size.width },
    position: { x, y },
  };
}

function edgeLine(edge, classes = "", course = {}) {
  const { index, source, target, directed, width, line, colour, mark } = edge;
  const shorterLoops = (e) => e.source === e.target && e.lag < edge.lag;
  const clearance = course.side ? sizeOf(boxTexts[source]).width / 2 + 24 : 32;
  const reach = source === target ? clearance + 16 * links[source].filter(shorterLoops).length : 0;
  const letter = mark.length === 1 ? 11 : 9;
  return {
    classes,
    data: {
      id: `e${index}`, index, source, target, directed, width, line, colour, mark, letter, reach, ...course,
    },
  };
}

/** The opening view. Once the filter hides an edge, it hides the variables without any too. */
function overviewPicture() {
  const all = Object.keys(overview.courses).map((index) => edges[index]);
  const shown = all.filter(passes);
  const joined = new Set([...overview.focus, ...shown.flatMap((edge) => [edge.source, edge.target])]);
  const nodes = Object.keys(overview.places).map(Number);
  const kept = shown.length < all.length ? nodes.filter((node) => joined.has(node)) : nodes;
  const tiers = overview.frames.map(({ title, x, y, width, height }) => ({
    classes: "tier",
    data: { label: title, width, height, shift: (sizeOf(title).width - width) / 2 },
    position: { x, y },
  }));
  const role = (node) => (overview.focus.includes(node) ? "target" : "");
  const notes = overview.notes.length ? [...overview.notes, "Search reaches every variable."] : [];
  if (shown.length < all.length) {
    notes.push(`The filter hides ${plural(all.length - shown.length, "link")} and `
      + `${plural(nodes.length - kept.length, "variable")} here.`);
  }
  const parts = [
    ...tiers,
    ...kept.map((node) => variableBox(node, role(node), overview.places[node])),
    ...shown.map((edge) => edgeLine(edge, "", overview.courses[edge.index])),
  ];
  return { parts, notes };
}

/** A variable, its own edges, and in a paler line those of its spouses. */
function blanketPicture(target, members) {
  const own = links[target].filter(passes);
  const joined = new Set(own.map((edge) => farEnd(edge, target)));
  const ranked = [...members.values()].sort(strongestFirst);
  const isWanted = (member) => !member.leftOut;
  const direct = ranked.filter((member) => joined.has(member.node));
  const spouses = ranked.filter((member) => !joined.has(member.node)
    && spouseEdges(member).some((edge) => passes(edge) && joined.has(edge.target)));
  const drawn = [...direct, ...spouses].filter(isWanted).slice(0, MAX_DRAWN);

  const columns = columnsOf(target, drawn);
  const { parts, places } = stack(columns);
  const isPlaced = (edge) => places.has(edge.source) && places.has(edge.target);
  const theirs = spouses.flatMap(spouseEdges).filter(passes);
  const lines = (list, classes) =>
    list.filter(isPlaced).map((edge) => edgeLine(edge, classes, courseOf(edge, target, places)));

  const notes = [];
  const hidden = members.size - direct.length - spouses.length;
  if (hidden) notes.push(`The filter hides ${count(hidden)} of the ${count(members.size)} listed.`);
  if (drawn.length < direct.length + spouses.length) {
    notes.push(`Drawing ${drawn.length} of the ${count(members.size)} listed.`);
  }
  if (theirs.length) notes.push("Pale lines lead from spouses, and are not marked.");
  const among = [...places.keys()].flatMap(edgesInto).filter((e) => isPlaced(e) && passes(e));
  const further = among.length - [...own, ...theirs].filter(isPlaced).length;
  if (further) notes.push(`Left out: ${plural(further, "further link")} among these variables.`);
  return { parts: [...parts, ...lines(own, ""), ...lines(theirs, "aside")], notes };
}

/** Left to right: what leads to the target, the target, what it leads to, and spouses. */
function columnsOf(target, drawn) {
  const leadsOn = new Set(links[target].filter((e) => e.source === target).map((e) => e.target));
  const having = (role) => drawn.filter((member) => member.role === role);
  const left = [...having("parent"), ...having("neighbour").filter((m) => !leadsOn.has(m.node))];
  const right = [...having("child"), ...having("neighbour").filter((m) => leadsOn.has(m.node))];
  // Members without a role go to either side, which halves the picture's height.
  for (const member of having("member")) (left.length < right.length ? left : right).push(member);
  // Each spouse goes near its children, so that few of their edges cross.
  const row = new Map(right.map((member, i) => [member.node, i]));
  const meanRow = ({ via }) => {
    const rows = via.filter((child) => row.has(child)).map((child) => row.get(child));
    return rows.reduce((a, b) => a + b, 0) / (rows.length || 1);
  };
  const spouses = having("spouse").sort((a, b) => meanRow(a) - meanRow(b));
  return [left, [{ node: target, role: "target" }], right, spouses].filter((c) => c.length);
}

/** Boxes in columns, under a heading for each role. */
function stack(columns) {
  const [parts, places] = [[], new Map()];
  const gap = Math.max(byConfidence ? 130 : 90, 7 * Math.max(...columns.map((column) => column.length)));
  let left = 0;
  for (const column of columns) {
    const width = Math.max(...column.map(({ node }) => sizeOf(boxTexts[node]).width));
    const [x, boxes] = [left + width / 2, []];
    let top = 0;
    column.forEach(({ node, role }, i) => {
      if (role in HEADINGS && role !== column[i - 1]?.role) {
        const heading = { label: HEADINGS[role], width, height: 16 };
        boxes.push({ classes: "heading", data: heading, position: { x, y: top + 12 } });
        top += 24;
      }
      const { height } = sizeOf(boxTexts[node]);
      boxes.push(variableBox(node, role, { x, y: top + height / 2 }, width));
      places.set(node, boxes.at(-1).position);
      top += height + 8;
    });
    const middle = (places.get(column[0].node).y + places.get(column.at(-1).node).y) / 2;
    for (const box of boxes) box.position.y -= middle;
    parts.push(...boxes);
    left += width + gap;
  }
  return { parts, places };
}

/** Edges end on the side of a box that faces the other end, or they would run behind its column. */
function courseOf(edge, target, places) {
  if (edge.source === edge.target) return {};
  const rightwards = places.get(edge.source).x < places.get(edge.target).x;
  const [start, end] = rightwards ? ["50% 0%", "-50% 0%"] : ["-50% 0%", "50% 0%"];
  const anySide = "outside-to-node"; // The target has room all round, and needs it for its arrows.
  const [leaves, enters] = [edge.source === target, edge.target === target];
  const course = { start: leaves ? anySide : start, end: enters ? anySide : end };
  const isOneSign = edge.mark.length === 1; // A longer mark would cover the arrow or the box.
  return isOneSign ? { ...course, markAtSource: enters, markAtTarget: leaves, offset: 22 } : course;
}

let viewNotes = []; // what the picture leaves out

function drawPicture(members) {
  const { parts, notes } = view.node === null ? overviewPicture() : blanketPicture(view.node, members);
  if (view.stranger) notes.unshift(`This page has no variable “${view.stranger}”.`);
  viewNotes = [...data.notes, ...notes];
  byId("note").textContent = viewNotes.join(" ");
  cy.batch(() => {
    cy.elements().remove();
    cy.add(parts);
  });
  fit();
}

function zoom(level) {
  cy.zoom({ level, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
}

function fit() {
  cy.resize();
  cy.fit(undefined, 14);
  zoom(Math.min(cy.zoom(), 1.5));
}

const lineOf = (edge) => cy.getElementById(`e${edge.index}`);

/** Dim all but these lines and their ends; with none, dim nothing. */
function light(lines = cy.collection()) {
  cy.batch(() => {
    cy.elements().removeClass("dim lit");
    if (lines.empty()) return;
    cy.elements(".variable, edge").difference(lines.union(lines.connectedNodes())).addClass("dim");
    lines.addClass("lit");
  });
}

/** A key's sample line, on a canvas so that a saved picture can have it too. */
function sampleOf({ line, width, colour, mark }) {
  const length = 36 + 6 * mark.length;
  const canvas = element("canvas", { width: 2 * length, height: 32 });
  canvas.style.width = `${length}px`;
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
  Object.assign(pen, { font: `11px ${FONT}`, textAlign: "center" });
  pen.setLineDash({ solid: [], dashed: [6, 3], dotted: [1.5, 2] }[line]);
  pen.stroke(new Path2D(`M0 8H${length - 6}`));
  if (line === "solid") pen.fill(new Path2D(`M${length} 8l-8 -4v8z`));
  if (mark) {
    const ring = [11, 1.5, length - 27, 13];
    pen.clearRect(...ring);
    pen.lineWidth = 0.6;
    pen.strokeRect(...ring);
    pen.fillText(mark, (length - 5) / 2, 12);
  }
  return canvas;
}
