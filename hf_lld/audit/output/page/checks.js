// The checks beside the labels: stray rows, near-duplicates, and test rows that copy training rows.

const STRAYS_SHOWN = 3;
const COPIES_AT_A_TIME = 5;
const REMARK_LENGTH = 120;
const strayRows = new Set(data.checks.strays);
const originalOf = new Map(data.checks.duplicates);
const excerpt = (text) => element("p", { class: "text", dir: "auto" }, shorten(text, EXCERPT_LENGTH));

subsets.strays = () => ({
  caption: "Texts that are unlike the others. Mark any junk.",
  has: (row) => strayRows.has(row),
});
subsets.copies = () => ({
  caption: "Rows that copy or nearly copy an earlier one.",
  has: (row) => originalOf.has(row),
  remark: (row) => `“${shorten(textOf(originalOf.get(row)), REMARK_LENGTH)}”`,
});
rowFacts.push((row) => [
  strayRows.has(row) ? element("span", {}, "stray") : "",
  originalOf.has(row) ? linkButton(`like row ${originalOf.get(row)}`, () => showRows([originalOf.get(row), row])) : "",
]);

/** Two texts, each under its caption. */
const pairOfTexts = (...sides) =>
  element(
    "li",
    {},
    ...sides.flatMap(([caption, text]) => [element("p", { class: "column-name" }, caption), excerpt(text)]),
  );

function renderCheck(name, count, examples) {
  const link = linkButton(`List ${countOf(count, "row")}`, () => showSubset(name));
  byId(`${name}-count`).append(count ? link : "None found");
  byId(`${name}-examples`).append(...examples);
}

function renderMoreTestCopies() {
  const copies = data.checks.testCopies;
  const list = byId("test-copies");
  for (const [row, text, trainRow] of copies.slice(list.childElementCount).slice(0, COPIES_AT_A_TIME)) {
    list.append(pairOfTexts([`Test row ${row}`, text], [`Training row ${trainRow}`, textOf(trainRow)]));
  }
  byId("more-test-copies").parentElement.hidden = list.childElementCount === copies.length;
}

function setUpChecks() {
  const { strays, duplicates } = data.checks;
  const side = (row) => [rowName(row), textOf(row)];
  renderCheck(
    "strays",
    strays.length,
    strays.slice(0, STRAYS_SHOWN).map((row) => pairOfTexts(side(row))),
  );
  renderCheck(
    "copies",
    duplicates.length,
    duplicates.slice(0, 2).map((rows) => pairOfTexts(...rows.map(side))),
  );
  const { test } = findings.summary;
  byId("test-set").hidden = !test;
  if (!test) return;
  byId("test-count").textContent = `${formatCount(test.copied_rows)} of ${countOf(test.rows, "row")}`;
  byId("more-test-copies").onclick = renderMoreTestCopies;
  renderMoreTestCopies();
}
