// The side panel. All that a click in the picture does, a link here does too.

const MAX_LISTED = 15; // variables, and edges, beside the overview

const paragraph = (...children) => element("p", {}, ...children);

function roleTag(role) {
  const tag = element("span", { className: "role" }, role);
  tag.style.background = colours[role] ?? "";
  return tag;
}

/** `columns` are { title, cell(item), number }. Those with nothing in them are left out. */
function table(id, items, columns, edgesOf) {
  const cells = items.map((item) => columns.map(({ cell }) => cell(item)));
  const used = [...columns.keys()].filter((i) => cells.some((row) => row[i]));
  const className = (i) => (columns[i].number ? "number" : "");
  const body = element("tbody", {});
  items.forEach((item, r) => {
    const row = element("tr", {}, ...used.map((i) => element("td", { className: className(i) }, cells[r][i])));
    const own = edgesOf(item);
    row.classList.toggle("weak", own.length > 0 && !own.some(passes));
    const lightOwn = () => light(cy.collection(own.flatMap((edge) => lineOf(edge).toArray())));
    for (const event of ["mouseenter", "focusin"]) row.addEventListener(event, lightOwn);
    for (const event of ["mouseleave", "focusout"]) row.addEventListener(event, () => light());
    body.append(row);
  });
  const head = used.map((i) => element("th", { className: className(i) }, columns[i].title));
  return element("table", { id }, element("thead", {}, element("tr", {}, ...head)), body);
}

const section = (title, items, makeTable) =>
  items.length ? [element("h3", {}, title), makeTable(items)] : [];

function strengthLink(edge) {
  const link = linkTo({ edge }, strengthText(edge.strength) || "none");
  link.ariaLabel = `Strength ${link.textContent}; more on ${edgeTitle(edge)}`;
  return link;
}

function effectCell(edge) {
  if (!edge.shape) return effectText(edge);
  return element("span", {}, sparkline(edge), effectText(edge));
}

const EDGE_COLUMNS = [
  { title: "Strength", cell: strengthLink, number: true },
  { title: "Effect", cell: effectCell, number: true },
];

const confidenceColumn = (confidenceOf) =>
  ({ title: "Conf.", cell: (item) => shareText(confidenceOf(item)), number: true });

function overviewPanel() {
  const source = data.rows ? `, learned from ${plural(data.rows, "row")}` : "";
  const hubs = [...names.keys()].sort((a, b) => links[b].length - links[a].length);
  const strongest = edges.filter(passes).sort(strongestFirst);
  return [
    element("h2", { tabIndex: -1 }, "Overview"),
    paragraph(`${plural(names.length, "variable")} and ${plural(edges.length, "link")}${source}. `
      + "Click a variable for its Markov blanket: the few others that tell all there is about it."),
    ...section("Most connected", hubs.slice(0, MAX_LISTED), (nodes) => table("hubs", nodes, [
      { title: "Variable", cell: nodeLink },
      { title: "Links", cell: (node) => count(links[node].length), number: true },
    ], (node) => links[node])),
    ...section("Strongest links", strongest.slice(0, MAX_LISTED), (list) => table("strongest", list, [
      { title: "Link", cell: (edge) => linkTo({ node: edge.target, edge }, edgeTitle(edge)) },
      ...EDGE_COLUMNS,
      confidenceColumn((edge) => edge.confidence),
    ], (edge) => [edge])),
  ];
}

function blanketPanel(target, members) {
  const isWhole = !savedBlanket || target === savedBlanket.target;
  const own = [...links[target]].sort(strongestFirst);
  const spouses = [...members.values()]
    .filter((member) => member.role === "spouse" && spouseEdges(member).length).sort(strongestFirst);
  const far = (edge) => members.get(farEnd(edge, target));
  // A blanket that was resampled has a confidence for each member, and none for its edges.
  const confidence = (edge) => (byConfidence || !isWhole ? edge.confidence : far(edge)?.confidence ?? NaN);
  return [
    element("h2", { tabIndex: -1 }, labels[target]),
    ...(labels[target] === names[target] ? [] : [paragraph(element("small", {}, `Column: ${names[target]}`))]),
    isWhole ? blanketSummary(target, members) : partialSummary(target),
    ...section("Linked to it, strongest first", own, (list) => table("links", list, [
      { title: "Variable", cell: (edge) => nodeLink(farEnd(edge, target)) },
      { title: "Role", cell: (edge) => roleTag(edge.tie ? far(edge).role : roleBy(edge, target)) },
      { title: "Lag", cell: (edge) => (edge.lag ? String(edge.lag) : ""), number: true },
      ...EDGE_COLUMNS,
      confidenceColumn(confidence),
    ], (edge) => [edge])),
    ...section("Spouses: its children's other parents", spouses, (list) => table("spouses", list, [
      { title: "Variable", cell: spouseCell },
      { title: "Weaker link", cell: (member) => strengthText(member.strength), number: true },
      confidenceColumn((member) => member.confidence),
    ], spouseEdges)),
  ];
}

function spouseCell({ node, via }) {
  const children = via.map((child) => labels[child]).join(", ");
  return element("span", {}, nodeLink(node), element("small", {}, ` through ${children}`));
}

function blanketSummary(target, { size }) {
  if (target in data.setAside) {
    return paragraph(`It was set aside (${data.setAside[target]}), and took no part in the search.`);
  }
  if (!size) return paragraph("Its Markov blanket is empty: no other variable was found to tell about it.");
  return paragraph(`Its Markov blanket has ${plural(size, "variable")}. `
    + `Once ${size === 1 ? "that is" : "these are"} known, the rest were not found to tell more.`);
}

function partialSummary(node) {
  const { role } = savedBlanket.members.find((member) => member.node === node);
  return paragraph(`A ${role} in the blanket of `, nodeLink(savedBlanket.target),
    ". This page holds that one blanket, so this variable may have more links than these.");
}

function fillPanel(members) {
  const content = view.node === null ? overviewPanel() : blanketPanel(view.node, members);
  byId("blanket").replaceChildren(...content);
}

function showChosenEdge() {
  cy.edges(".chosen").removeClass("chosen");
  byId("edge").hidden = !view.edge;
  byId("edge").replaceChildren();
  if (!view.edge) return;
  lineOf(view.edge).addClass("chosen");
  const close = Object.assign(linkTo({ edge: null }, "Close"), { className: "close" });
  byId("edge").append(close, ...edgeCard(view.edge));
}

/** Beside the pointer, and inside the window. */
function showTip(content, { clientX, clientY }) {
  const tip = byId("tip");
  tip.replaceChildren(...content);
  tip.hidden = false;
  tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 4))}px`;
  const below = clientY + 14 + tip.offsetHeight < innerHeight;
  tip.style.top = `${Math.max(0, below ? clientY + 14 : clientY - 14 - tip.offsetHeight)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
  light();
}
