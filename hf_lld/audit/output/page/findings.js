// What the audit or the comparison has found. page_data/findings.py writes it. On the live page each refit brings new
// findings, so no script may keep a part of them.

let findings;
// These have {picked, position} by row, in order. A review also has its `label`, or `junk`.
let queue = new Map();
let auditedReviews = new Map();

// The filters and tables count classes, tags, or types of entity, and null stands for the lack of a tag or an entity.
// The list only grows, so an index keeps its meaning when a review adds a class.
const kinds = [];
const indexOfKind = new Map();

function kindOf(name) {
  if (!indexOfKind.has(name)) {
    indexOfKind.set(name, kinds.length);
    kinds.push(name);
  }
  return indexOfKind.get(name);
}

const kindTitle = (index) => titleOf(kinds[index]) ?? "(none)";

function useFindings(latest) {
  const byRow = (entries) => new Map(entries.map((entry) => [entry.row, entry]));
  findings = latest;
  queue = byRow(findings.queue);
  auditedReviews = byRow(findings.reviews);
  for (const name of [...data.kinds, ...findings.kinds, ...task.extraKinds]) kindOf(name);
}

const foundLabel = (list, row) => labelOfIds(findings.rows[list]?.[row], findings.classes);
const suggestedLabel = (row) => foundLabel("suggested", row);
/** The likeliest label other than the given one. */
const alternativeLabel = (row) => foundLabel("alternative", row);
/** What the plot and the filters set against the given label. */
const likelierLabel = (row) => (findings.rows.disputed[row] ? alternativeLabel(row) : suggestedLabel(row));

/** The two labels that the queue offers. A comparison has its own, in the order of the classes. */
function choicesOf(row) {
  if (isComparison) return data.options[row].map((id) => labelOfIds(id, data.classes));
  return [givenLabel(row), alternativeLabel(row)];
}
