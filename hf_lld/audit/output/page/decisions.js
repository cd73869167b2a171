// The reviewer's decisions. browser_decisions.js keeps them for report.html, and server_decisions.js for the live page.
//
// A step is one decision on a row: {label, picked, position, time}. Its label is null for a skip. The steps that one
// click made on several rows have the same time, and are undone together.

/**
 * What both kinds of storage have in common. It sends a "change" event, whose detail says what happened.
 * A subclass has:
 *
 * - `rows`: those that may have a step or an earlier label.
 * - `stepOf(row)`: the row's latest step, if it has one.
 * - `earlierLabel(row)`: the label that the row has without any step, or null.
 * - `currentRow`: the row that the queue asks about, unless the queue is finished.
 * - `addSteps(rows, label)` and `dropSteps(rows)`, which say whether the change was saved.
 */
class Decisions extends EventTarget {
  isSaving = false;

  /** The label that a review, here or earlier, gave the row, or null. */
  labelOf(row) {
    return this.stepOf(row)?.label ?? this.earlierLabel(row);
  }

  /** The label from which to start editing a row. */
  draftOf(row) {
    const label = this.labelOf(row);
    return label === null || label === JUNK ? givenLabel(row) : label;
  }

  /** How a row was picked for review, as {picked, position}. */
  originOf(row) {
    return auditedReviews.get(row) ?? this.stepOf(row);
  }

  isSkipped(row) {
    return this.stepOf(row)?.label === null;
  }

  /** Whether the row has been neither reviewed nor skipped. */
  isOpen(row) {
    return this.labelOf(row) === null && !this.isSkipped(row);
  }

  canUndo(row) {
    return Boolean(this.stepOf(row)?.time);
  }

  get reviewedRows() {
    return this.rows.filter((row) => this.labelOf(row) !== null);
  }

  get skippedRows() {
    return this.rows.filter((row) => this.isSkipped(row));
  }

  /** The labels that the reviews have given, among which may be classes that the findings do not know yet. */
  get labels() {
    return distinct(this.reviewedRows.map((row) => this.labelOf(row))).filter((label) => label !== JUNK);
  }

  /** The rows that were decided together with a row's latest step. */
  rowsDecidedWith(row) {
    return withCopies(row).filter((copy) => this.stepOf(copy)?.time === this.stepOf(row).time);
  }

  /** The rows of the latest step that can be undone. */
  get lastRows() {
    const rows = this.rows.filter((row) => this.canUndo(row));
    const lastTime = rows.reduce((latest, row) => Math.max(latest, this.stepOf(row).time), 0);
    return rows.filter((row) => this.stepOf(row).time === lastTime);
  }

  /** Give some rows one label. The first is the one that the reviewer saw, and any others are its copies. */
  async decide(rows, label) {
    const message = decisionMessage(rows, label);
    if (await this.addSteps(rows, label)) this.announce(message);
  }

  async skip(row) {
    if (await this.addSteps([row], null)) this.announce(`Row ${row} skipped.`);
  }

  async unskip() {
    if (await this.dropSteps(this.skippedRows)) this.announce("The skipped rows are back in the queue.");
  }

  async undo(rows) {
    if (await this.dropSteps(rows)) this.announce(undoMessage(rows));
  }

  announce(message) {
    this.dispatchEvent(new CustomEvent("change", { detail: message }));
  }
}

function decisionMessage(rows, label) {
  const [row] = rows;
  const copies = (label === JUNK ? rows : withCopies(row)).length - 1;
  const subject = copies ? `Row ${row}, with ${countOf(copies, "copy")},` : `Row ${row}`;
  if (label === JUNK) return `${subject} marked as junk.`;
  // A comparison hides the given label, which "kept" and "changed" would give away.
  if (isComparison || givenLabel(row) === null) return `${subject} labelled ${describe(label, row)}.`;
  const verb = label === givenLabel(row) ? "kept as" : "changed to";
  return `${subject} ${verb} ${describe(label, row)}.`;
}

function undoMessage(rows) {
  if (rows.length > 1) return `Undone: the decision on ${countOf(rows.length, "row")}.`;
  const [row] = rows;
  const label = decisions.labelOf(row);
  if (label === null) return `Undone: row ${row} is not reviewed.`;
  return `Undone: row ${row} is back to ${describe(label, row)}.`;
}
