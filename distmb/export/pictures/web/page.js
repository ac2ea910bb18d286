// The controls. Each changes the address, and the page then shows what the address says.

// Confidence has a scale of its own; strengths are stepped through one by one.
const levels = byConfidence
  ? Array.from({ length: 100 }, (_, i) => (i + 1) / 100)
  : [...new Set(edges.map((edge) => edge.level))].filter(Number.isFinite).sort((a, b) => a - b);
const steps = [NO_FILTER, ...levels];

function showFilter() {
  const at = steps.findIndex((step) => step >= view.least);
  const level = byConfidence ? shareText : (n) => withMinus(Number.isInteger(n) ? `${n}.0` : `${n}`);
  const text = view.least === NO_FILTER
    ? `Filter by ${data.measure}: off, ${plural(edges.length, "link")} in all`
    : `Least ${data.measure} ${level(view.least)}: `
      + `${count(edges.filter(passes).length)} of ${plural(edges.length, "link")}`;
  byId("threshold").textContent = text;
  Object.assign(byId("slider"), {
    max: levels.length, value: at < 0 ? levels.length : at, disabled: !levels.length, ariaValueText: text,
  });
}

function redraw() {
  const members = view.node === null ? null : membersOf(view.node);
  document.title = view.node === homeNode ? data.title : `${labels[view.node]} · ${data.title}`;
  hideTip();
  showFilter();
  drawPicture(members);
  fillPanel(members);
  showChosenEdge();
}

/** Choosing an edge leaves the picture where the reader has moved it. */
function follow() {
  const before = view;
  view = viewAt(location.hash);
  if (view.node !== before.node || view.least !== before.least || view.stranger !== before.stranger) redraw();
  else showChosenEdge();
  if (view.node !== before.node) {
    byId("help").open = false;
    byId("side").scrollTop = 0;
  }
  // The link that was followed may be gone, so the keyboard's place moves to what it led to.
  if (view.edge) document.querySelector("#edge h3").focus();
  else if (view.node !== before.node || document.activeElement === document.body) {
    document.querySelector("#blanket h2").focus({ preventScroll: true });
  }
}

function go(change) {
  const address = addressOf({ ...view, ...change });
  if (address === addressOf(view) && !view.stranger) return;
  history.pushState(null, "", new URL(address, location.href));
  follow();
}

addEventListener("popstate", follow);
addEventListener("pageshow", showFilter); // Browsers restore a form's controls by themselves.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(viewAt(link.getAttribute("href")));
  closeSearch();
});

byId("slider").oninput = ({ target }) => {
  view = { ...view, least: steps[target.value] };
  redraw();
};
// One entry in the history for a view, however long its slider was moved about.
byId("slider").onchange = () => history.replaceState(null, "", new URL(addressOf(view), location.href));

const ZOOM_STEP = 1.4;
const PAN_STEP = 60;
const PICTURE_KEYS = {
  "+": () => zoom(cy.zoom() * ZOOM_STEP),
  "=": () => zoom(cy.zoom() * ZOOM_STEP),
  "-": () => zoom(cy.zoom() / ZOOM_STEP),
  0: fit,
  ArrowLeft: () => cy.panBy({ x: PAN_STEP, y: 0 }),
  ArrowRight: () => cy.panBy({ x: -PAN_STEP, y: 0 }),
  ArrowUp: () => cy.panBy({ x: 0, y: PAN_STEP }),
  ArrowDown: () => cy.panBy({ x: 0, y: -PAN_STEP }),
};
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("graph") && event.key in PICTURE_KEYS) PICTURE_KEYS[event.key]();
  else if (event.key === "/" && event.target !== byId("search")) byId("search").focus();
  else if (event.key === "Escape") go(view.edge ? { edge: null } : { node: homeNode });
  else return;
  event.preventDefault();
});

byId("overview").onclick = () => go({ node: homeNode, edge: null });
byId("zoom-in").onclick = PICTURE_KEYS["+"];
byId("zoom-out").onclick = PICTURE_KEYS["-"];
byId("fit").onclick = fit;
byId("save-png").onclick = savePicture;
byId("save-csv").onclick = saveTable;

const edgeUnder = (event) => edges[event.target.data("index")];
cy.on("tap", ".variable", (event) => go({ node: Number(event.target.id()), edge: null }));
cy.on("tap", "edge", (event) => {
  hideTip();
  go({ edge: edgeUnder(event) });
});
cy.on("mouseover", "edge", (event) => {
  light(event.target);
  showTip(edgeCard(edgeUnder(event)), event.originalEvent);
});
cy.on("mouseover", ".variable", (event) => {
  const node = Number(event.target.id());
  light(event.target.connectedEdges());
  if (boxTexts[node].includes("…")) showTip([labels[node]], event.originalEvent);
});
cy.on("mouseout", ".variable, edge", hideTip);
byId("graph").onmouseleave = hideTip;

byId("key").append(...data.key.map((entry) => element("li", {}, sampleOf(entry), entry.meaning)));
if (savedBlanket) byId("overview").textContent = "Whole blanket";
// A newcomer needs the help first, unless it would push a long list of links off the screen.
byId("help").open = view.node === null || (view.node === homeNode && links[homeNode].length <= 6);
redraw();
new ResizeObserver(fit).observe(byId("graph"));
