// What no review changes: the rows, with their texts and given labels. page_data/rows.py writes it.
//
// To the scripts a label is the string that stands in a reviewed file, or null. In `data` it is an index of
// `data.classes`, a list of those, or null.

const NONE = -1;
// This stands in place of a label for a row that is to be left out.
const JUNK = "\0junk";

const data = JSON.parse(byId("data").textContent);
const rowCount = data.given.length;
const isComparison = Boolean(data.options);
const hasGivenLabels = data.given.some((ids) => ids !== null);

// A trainer's classes may be bare ids, which its files keep. The page shows the data set's names for them.
const classTitles = new Map(Object.entries(data.classTitles));
const titleOf = (name) => classTitles.get(name) ?? name;

/** The label that some indexes of `classes` stand for. */
function labelOfIds(ids, classes) {
  if (Array.isArray(ids)) return task.labelOfNames(ids.map((id) => classes[id]));
  return classes[ids] ?? null;
}

const givenLabel = (row) => labelOfIds(data.given[row], data.classes);
const describe = (label, row) => (label === JUNK ? "junk" : task.describe(label, row));

const chunks = [];

function chunkOf(row) {
  const index = Math.floor(row / data.chunkRows);
  if (!chunks[index]) {
    const block = byId(`chunk-${index}`);
    const chunk = JSON.parse(block.textContent);
    const [first, ...others] = chunk.texts;
    chunk.joined = others.length ? first.map((_, at) => chunk.texts.map((column) => column[at]).join("\n")) : first;
    chunks[index] = chunk;
    block.remove();
  }
  return chunks[index];
}

/** A row's entry in one of its chunk's lists, if the chunk has that list. */
const entryOf = (row, list) => chunkOf(row)[list]?.[row % data.chunkRows];

/** A text for each of `data.textColumns`. */
const textsOf = (row) => chunkOf(row).texts.map((column) => column[row % data.chunkRows]);
const textOf = (row) => entryOf(row, "joined") ?? "";
/** [annotator, class] for each of several annotators' answers. */
const answersOf = (row) => entryOf(row, "answers") ?? [];
const opinionOf = (row) => entryOf(row, "opinions") ?? null;
const idOf = (row) => entryOf(row, "ids");

/** Put a row's whole texts in place of any that were cut to fit the page. */
function restoreTexts(row, texts) {
  for (const [index, column] of chunkOf(row).texts.entries()) column[row % data.chunkRows] = texts[index];
}

const renderTexts = (row) =>
  textsOf(row).flatMap((text, index) => [
    data.textColumns.length > 1 ? element("p", { class: "column-name" }, data.textColumns[index]) : "",
    element("p", { class: "text", dir: "auto" }, text),
  ]);

const rowName = (row) => (data.idColumn ? `Row ${row} · ${data.idColumn} ${idOf(row)}` : `Row ${row}`);
