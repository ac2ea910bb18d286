// Numbers and edges in words. Names reach the page only as text nodes and on canvases, so none is
// ever read as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A link to the view that differs from this one by `change`. */
const linkTo = (change, ...children) =>
  element("a", { href: addressOf({ ...view, ...change }) }, ...children);
const nodeLink = (node) => linkTo({ node, edge: null }, labels[node]);

const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const withMinus = (text) => text.replace("-", "−");

// Python has rounded these numbers; here they only get their trailing zeros. A blank gives "".
function strengthText(strength) {
  if (strength === Infinity) return "∞";
  return isKnown(strength) ? withMinus(strength.toFixed(1)) : "";
}
const shareText = (share) => (isKnown(share) ? share.toFixed(3).replace(/0$/, "") : "");
const effectText = ({ effect, sign }) =>
  isKnown(effect) ? ["−", "", "+"][sign + 1] + Math.abs(effect).toFixed(3) : "";

function edgeTitle({ source, target, directed, lag }) {
  return `${labels[source]}${lag ? ` (t−${lag})` : ""} ${directed ? "→" : "—"} ${labels[target]}`;
}

/** All that the result holds about an edge. */
function edgeCard(edge) {
  const facts = [
    ["Strength", strengthText(edge.strength) || "not measured"],
    ["Effect", effectText(edge)],
    ["Confidence", shareText(edge.confidence)],
    ["Direction confidence", shareText(edge.direction_confidence)],
    ["Lag", edge.lag ? plural(edge.lag, "step") : ""],
    ["Rows", isKnown(edge.rows) ? count(edge.rows) : ""],
  ].filter(([, text]) => text);
  const list = element("dl", {});
  for (const [name, text] of facts) list.append(element("dt", {}, name), element("dd", {}, text));
  return [
    element("h3", { tabIndex: -1 }, edgeTitle(edge)),
    list,
    ...remarksOn(edge).map((remark) => element("p", {}, element("small", {}, remark))),
    ...(edge.shape ? [shapeChart(edge)] : []),
  ];
}

/** A rise or a fall in words. Levels that are words have no "higher" of their own. */
function movement(node, sign) {
  const levels = data.orders[node];
  if (!levels) return `${sign > 0 ? "higher" : "lower"} ${labels[node]}`;
  const end = levels.at(sign > 0 ? -1 : 0);
  return `${labels[node]} ${levels.length === 2 ? "being" : "nearer"} “${end}”`;
}

function remarksOn(edge) {
  const [source, target] = [labels[edge.source], labels[edge.target]];
  const hasOneWayNumber = isKnown(edge.effect) || isKnown(edge.direction_confidence);
  return [
    edge.tie && "It is in the blanket, but the search did not say in what role.",
    edge.required && "This link was required, whatever the data say. No filter hides it.",
    edge.untested && "It stayed only because it could not be tested.",
    edge.strength === Infinity && "One is a copy of the other.",
    !edge.directed && !edge.tie && "The direction is open."
      + (hasOneWayNumber ? ` The numbers are for ${source} → ${target}.` : ""),
    edge.sign && `On the whole, with any other parents held, ${movement(edge.source, 1)} goes with `
      + `${movement(edge.target, edge.sign)}.`,
  ].filter(Boolean);
}

function curve(heights, left, top, width, height) {
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const points = heights.map((value, i) =>
    [left + (width * i) / (heights.length - 1), top + (height * (high - value)) / (high - low)]);
  return svgElement("polyline",
    { points: points.join(" "), fill: "none", stroke: "#174a8b", "stroke-width": 1.5 });
}

const sparkline = ({ shape }) => svgElement(
  "svg", { width: 22, height: 12, role: "img", "aria-label": "curved" }, curve(shape.heights, 1, 1, 20, 10));

function shapeChart({ shape, source, target }) {
  const { first, last, heights, quantity } = shape;
  const text = (x, y, anchor, value) =>
    svgElement("text", { x, y, "text-anchor": anchor }, String(value).slice(0, 18));
  const caption = `${quantity} ${labels[target]} against ${labels[source]} in the fitted model, `
    + "with any other parents at typical values.";
  const chart = svgElement("svg", { viewBox: "0 0 280 108", role: "img", "aria-label": caption },
    svgElement("path", { d: "M60 4V92H278", fill: "none", stroke: "#8795a8" }),
    curve(heights, 62, 8, 214, 80),
    text(56, 12, "end", Math.max(...heights)), text(56, 91, "end", Math.min(...heights)),
    text(60, 105, "start", first), text(278, 105, "end", last));
  return element("figure", {}, chart, element("figcaption", {}, element("small", {}, caption)));
}
