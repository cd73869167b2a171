// The audit's results. Arrays have an entry for each row of the user's data, and name a class by its index.

const NONE = -1;
const data = JSON.parse(byId("data").textContent);
const summary = data.summary;
const rowCount = data.ranking.length;
const classNames = summary.classes.map((entry) => entry.label);

// By row, in order: {picked, position}, and for the reviews that this audit was given also their label.
const queue = new Map(data.queue.map((entry) => [entry.row, entry]));
const earlierReviews = new Map(data.reviews.map((entry) => [entry.row, entry]));
const earlierLabel = (row) => earlierReviews.get(row)?.label ?? null;

const chunks = [];

function chunkOf(row) {
  const index = Math.floor(row / data.chunkRows);
  if (!chunks[index]) {
    const block = byId(`chunk-${index}`);
    const { texts, ids } = JSON.parse(block.textContent);
    const joined = texts.reduce((all, column) => column.map((text, at) => (all ? `${all[at]}\n${text}` : text)), null);
    chunks[index] = { texts, ids, joined };
    block.remove();
  }
  return chunks[index];
}

/** A text for each of `data.textColumns`. */
const textsOf = (row) => chunkOf(row).texts.map((column) => column[row % data.chunkRows]);
const textOf = (row) => chunkOf(row).joined?.[row % data.chunkRows] ?? "";
const idOf = (row) => chunkOf(row).ids?.[row % data.chunkRows];
const rowName = (row) => `Row ${row}${data.idColumn ? ` · ${data.idColumn} ${idOf(row)}` : ""}`;
