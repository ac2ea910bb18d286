// The view as a file.

function download(blob, extension) {
  const name = wordsOf(document.title).join("-").slice(0, 80) || "network";
  const link = element("a", { href: URL.createObjectURL(blob), download: `${name}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The drawn edges, with the numbers as the page shows them. */
function saveTable() {
  const drawn = cy.edges().map((line) => edges[line.data("index")]).sort(strongestFirst);
  const numbers = Object.keys(NO_NUMBERS).filter((field) => field in data.edges);
  if (edges.some((edge) => edge.lag)) numbers.push("lag");
  // Python has guarded the cells that a spreadsheet would run.
  const quoted = (node) => `"${data.cells[node].replaceAll('"', '""')}"`;
  const number = (value) => (isKnown(value) ? String(value).replace("Infinity", "inf") : "");
  const rows = drawn.map((edge) => [
    quoted(edge.source), quoted(edge.target), Boolean(edge.directed), ...numbers.map((f) => number(edge[f])),
  ]);
  const lines = [["source", "target", "directed", ...numbers], ...rows].map((row) => `${row.join(",")}\n`);
  download(new Blob(lines, { type: "text/csv" }), "csv");
}

/** The whole view, under its title and above its key and notes. */
async function savePicture() {
  const [SCALE, MARGIN, LINE] = [2, 16, 18];
  light();
  const box = cy.elements().boundingBox();
  const scale = Math.min(SCALE, 6000 / Math.max(box.w, box.h));
  const picture = cy.nodes().empty()
    ? { width: 0, height: 0 } : await createImageBitmap(cy.png({ full: true, scale, output: "blob" }));
  const notes = view.least === NO_FILTER ? viewNotes : [byId("threshold").textContent, ...viewNotes];
  const textWidth = Math.max(...notes.map((note) => ruler.measureText(note).width), 540);
  const width = Math.max(picture.width / SCALE, textWidth);
  const keyTop = 2 * MARGIN + LINE + picture.height / SCALE + MARGIN;
  const canvas = element("canvas", {
    width: SCALE * (width + 2 * MARGIN),
    height: SCALE * (keyTop + LINE * (data.key.length + notes.length) + MARGIN),
  });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  if (picture.width) pen.drawImage(picture, SCALE * MARGIN, SCALE * (2 * MARGIN + LINE));
  pen.scale(SCALE, SCALE);
  Object.assign(pen, { fillStyle: "#1c2733", font: `16px ${FONT}`, textBaseline: "top" });
  pen.fillText(document.title, MARGIN, MARGIN, width);
  pen.font = `12px ${FONT}`;
  data.key.forEach((entry, i) => {
    const [sample, top] = [sampleOf(entry), keyTop + LINE * i];
    pen.drawImage(sample, MARGIN, top - 2, sample.width / 2, sample.height / 2);
    pen.fillText(entry.meaning, MARGIN + sample.width / 2 + 8, top);
  });
  notes.forEach((note, i) => pen.fillText(note, MARGIN, keyTop + LINE * (data.key.length + i)));
  canvas.toBlob((blob) => download(blob, "png"));
}
