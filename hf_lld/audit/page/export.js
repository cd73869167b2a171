// Writing reviewed.csv.

// The rule of escape_formula in hf_lld/data/table_writing.py, which the reader of the file undoes.
const FORMULA = /^'*(?![+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?$)([ \t\n\r\f\v]*[=+@-]|[\t\r])/;

const csvCell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function exportReviewed() {
  const positions = Array.from(positionOfRow.filter((position) => decisions.classAt(position) !== NONE));
  // A text that was cut to fit the page would not match the data. The column is optional.
  const cut = new Set(data.cutPositions);
  const withTexts = !positions.some((position) => cut.has(position));
  const lines = positions.map((position) => {
    const cells = [data.row[position], csvCell(classNames[decisions.classAt(position)])];
    if (withTexts) cells.push(csvCell(textAt(position)));
    return `${cells.join(",")}\r\n`;
  });
  const header = withTexts ? "row,label,text\r\n" : "row,label\r\n";
  const href = URL.createObjectURL(new Blob([header, ...lines], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: "reviewed.csv" }).click();

  byId("next-steps-title").textContent = `reviewed.csv holds ${countOf(lines.length, "row")}`;
  byId("next-steps").addEventListener("close", () => URL.revokeObjectURL(href), { once: true });
  byId("next-steps").showModal();
}

function setUpExport() {
  const earlierCount = data.reviewed.filter((index) => index !== NONE).length;
  const update = () => {
    const count = earlierCount + decisions.newPositions.filter((position) => data.reviewed[position] === NONE).length;
    byId("export-count").textContent = formatCount(count);
    byId("export").disabled = count === 0;
    byId("discard").disabled = !decisions.canUndo;
  };
  byId("audit-command").textContent = data.commands.audit;
  byId("train-command").textContent = data.commands.train;
  byId("export").onclick = exportReviewed;
  byId("discard").onclick = () => {
    if (confirm("Discard every decision made in this browser on this data?")) decisions.discardAll();
  };
  decisions.addEventListener("change", update);
  update();
}
