// Rows that have the same text. A label on one of them decides them all. Junk does not, since a reviewer may only want
// to drop a repeat.

const groupOfRow = new Map(data.copies.flatMap((rows) => rows.map((row) => [row, rows])));

/** A row and its copies, with that row first. */
const withCopies = (row) => distinct([row, ...(groupOfRow.get(row) ?? [])]);
const hasOwnLabel = (row) => ![null, JUNK].includes(decisions.labelOf(row));

/** The reviewed copy from which a row without a review gets its label, if it has one. The audit takes the last. */
function decidingCopy(row) {
  return decisions.labelOf(row) === null ? groupOfRow.get(row)?.findLast(hasOwnLabel) : undefined;
}

/** Decide a row. The audit passes its label on to the copies, so only those with a review of their own need a step. */
function decideRow(row, label) {
  if (label === JUNK) return decisions.decide([row], JUNK);
  const isOverruled = (copy) => hasOwnLabel(copy) && task.fitsCopy(label, row, copy);
  return decisions.decide(
    withCopies(row).filter((copy) => copy === row || isOverruled(copy)),
    label,
  );
}

const dropWithCopies = (row) => decisions.decide(withCopies(row), JUNK);

/** Say how many rows a decision on this one covers, with a button that drops them all. Empty for a text of its own. */
function copiesNotice(row, dropAll) {
  const count = groupOfRow.get(row)?.length;
  if (!count) return [];
  const sentence = `This text is in ${countOf(count, "row")}. A label decides them all; Junk drops only this one. `;
  const attributes = { class: "link", "aria-keyshortcuts": "d", title: "Key: D", onclick: dropAll };
  return [sentence, element("button", attributes, count === 2 ? "Drop both" : `Drop all ${formatCount(count)}`)];
}
