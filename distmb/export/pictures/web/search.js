// Search ignores case, accents, spaces and punctuation, and the order of the words.

const MATCHES_AT_ONCE = 20;

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = (text) => fold(text).match(/[\p{L}\p{N}]+/gu) ?? [];
const spellings = names.map((name, node) => [...new Set([name, labels[node]])]);
const squeezed = spellings.map((texts) => texts.map((text) => wordsOf(text).join("")));

/** An exact name comes first, then one that differs only in form, then the shortest. */
function matchesFor(text) {
  const words = wordsOf(text);
  const matches = (node) => (words.length
    ? words.every((word) => squeezed[node].some((spelling) => spelling.includes(word)))
    : spellings[node].some((spelling) => spelling.includes(text.trim())));
  const rank = (node) => {
    if (spellings[node].includes(text)) return -2;
    return squeezed[node].includes(words.join("")) ? -1 : labels[node].length;
  };
  const found = [...names.keys()].filter(matches).map((node) => [rank(node), node]);
  return found.sort((a, b) => a[0] - b[0]).map(([, node]) => node);
}

function listMatches(most = MATCHES_AT_ONCE) {
  const text = byId("search").value;
  const found = text.trim() ? matchesFor(text) : [];
  const list = byId("matches");
  byId("found").hidden = !text.trim();
  list.replaceChildren(...found.slice(0, most).map((node) => {
    const link = nodeLink(node);
    if (labels[node] !== names[node]) link.append(element("small", {}, ` ${names[node]}`));
    return element("li", {}, link);
  }));
  const all = `${count(found.length)} ${found.length === 1 ? "match" : "matches"}`;
  byId("count").textContent = found.length ? all : "No such variable.";
  if (found.length <= most) return;
  byId("count").textContent = `The first ${count(most)} of ${all}`;
  const showMore = () => {
    listMatches(5 * most);
    list.children[most].firstChild.focus();
  };
  list.append(element("li", {}, element("button", { onclick: showMore }, "Show more")));
}

function closeSearch() {
  byId("search").value = "";
  listMatches();
}

byId("search").oninput = () => listMatches();
document.addEventListener("pointerdown", ({ target }) => target.closest("#finder") || closeSearch(), true);
byId("finder").onkeydown = (event) => {
  const stops = [byId("search"), ...byId("matches").querySelectorAll("a, button")];
  const at = stops.indexOf(document.activeElement);
  if (event.key === "ArrowDown") stops[at + 1]?.focus();
  else if (event.key === "ArrowUp") stops[at - 1]?.focus();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else if (event.key === "Escape" && byId("search").value) {
    closeSearch();
    byId("search").focus();
  } else return;
  event.preventDefault();
};
