// What is particular to report.html: it writes the reviewed file, and says what to do with it.
// live.js has the same two functions, `loadPage` and `setUpSaving`, for the page of `hf-lld review`.

// This is the rule of escape_formula in hf_lld/io/table_writing.py, which the reader of the file undoes.
const FORMULA = /^'*(?![+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?$)([ \t\n\r\f\v]*[=+@-]|[\t\r])/;
// Without it, Excel takes UTF-8 for the system's encoding.
const BYTE_ORDER_MARK = "\ufeff";

const csvCell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
const csvLine = (cells) => `${cells.map((cell) => csvCell(String(cell ?? ""))).join(",")}\r\n`;

function reviewedFile(rows) {
  const cutRows = new Set(data.cutRows);
  const isJunk = (row) => decisions.labelOf(row) === JUNK;
  const columns = [
    ["row", (row) => row],
    ["label", (row) => (isJunk(row) ? "" : decisions.labelOf(row))],
    // A text that was cut to fit the page would not match the data.
    ["text", (row) => (cutRows.has(row) ? "" : textOf(row))],
    ["original_label", givenLabel],
    ["picked", (row) => decisions.originOf(row).picked],
    ["queue_position", (row) => decisions.originOf(row).position || ""],
    ...(data.idColumn ? [[data.idColumn, idOf]] : []),
    ["drop", (row) => (isJunk(row) ? "yes" : "")],
  ];
  const lines = [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, cell]) => cell(row)))];
  return new Blob([BYTE_ORDER_MARK, ...lines.map(csvLine)], { type: "text/csv;charset=utf-8" });
}

/** The local time, to the millisecond: no export, from this page or another, may repeat a file's or a folder's name. */
function newStamp() {
  const local = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset());
  return local.toISOString().replaceAll(/[-:Z]/g, "").replaceAll(/[T.]/g, "-");
}

function exportReviews() {
  const stamp = newStamp();
  const stamped = (text) => text.replaceAll(data.nextSteps.stamp, stamp);
  const rows = decisions.reviewedRows.sort((first, second) => first - second);
  const href = URL.createObjectURL(reviewedFile(rows));
  const download = stamped(data.nextSteps.file);
  element("a", { href, download }).click();
  decisions.markExported();

  byId("next-steps-title").textContent = `Exported ${countOf(rows.length, "reviewed row")}`;
  byId("export-name").textContent = download;
  showText("export-advice", reviewAdvice(countReviews()));
  for (const step of ["clean", "audit", "train", "compare"]) {
    showText(`${step}-command`, stamped(data.nextSteps[step] ?? ""));
    byId(`${step}-command`).previousElementSibling.hidden = !data.nextSteps[step];
  }
  for (const button of document.querySelectorAll("[data-copies]")) button.textContent = "Copy";
  byId("next-steps").addEventListener("close", () => URL.revokeObjectURL(href), { once: true });
  byId("next-steps").showModal();
}

/** Say where this browser and the audit's reviewed file differ, and which of them stands. */
function renderDifferences(carriedOver) {
  const notice = (id, rows, message) => {
    const link = isComparison ? "" : linkButton("List them", () => showRows(rows));
    byId(id).hidden = !rows.length;
    byId(id).replaceChildren(message(countOf(rows.length, "row")), link);
  };
  notice(
    "newer-decisions",
    carriedOver.filter((row) => decisions.labelOf(row) !== decisions.earlierLabel(row)),
    (rows) => `Your decisions on ${rows} are newer than this page's reviewed file. The next export has them. `,
  );
  notice(
    "overruled-decisions",
    decisions.overruledRows,
    (rows) => `The reviewed file differs on ${rows} from what you left here, and stands until you decide again. `,
  );
}

function loadPage() {
  useFindings(data.findings);
  decisions.load();
}

function setUpSaving() {
  const carriedOver = auditedReviews.size ? decisions.pendingRows : [];
  const update = () => {
    const count = decisions.reviewedRows.length;
    byId("export-count").textContent = formatCount(count);
    byId("export").disabled = count === 0;
    byId("discard").disabled = !decisions.lastRows.length && !decisions.overruledRows.length;
    renderDifferences(carriedOver);
  };
  byId("export").onclick = exportReviews;
  byId("discard").onclick = () => {
    if (confirm("Discard every decision made in this browser on this data?")) decisions.discardAll();
  };
  decisions.addEventListener("change", update);
  update();
}
