// What is particular to one class a text. To the rest of the page a label is the string that stands in a reviewed
// file, or null, so another kind of label needs only another `task` with these members.

const MAX_NUMBERED_CLASSES = 9;

const task = {
  given: (row) => classNames[data.given[row]] ?? null,

  /** The likeliest label other than the given one. */
  alternative: (row) => classNames[data.alternative[row]] ?? null,

  /** A label in words. */
  describe: (label) => label ?? "no label",

  /** The nodes that show a row in the queue. */
  renderRow: (row) =>
    textsOf(row).flatMap((text, index) => [
      data.textColumns.length > 1 ? element("p", { class: "column-name" }, data.textColumns[index]) : "",
      element("p", { class: "text", dir: "auto" }, text),
    ]),

  /** Let the reviewer make any label, and pass it to `decide`. */
  edit(row, decide) {
    const names = [...new Set([...classNames, ...decisions.pendingRows.map((other) => decisions.labelOf(other))])];
    const remarks = new Map([
      [task.given(row), "given"],
      [task.alternative(row), "alternative"],
    ]);
    pickClass({ title: `The class of row ${row}`, text: textOf(row), names, remarks, choose: decide });
  },

  /** The labels that have a key of their own, as [key, label]. */
  keyedLabels() {
    if (classNames.length > MAX_NUMBERED_CLASSES) return [];
    // With classes named 0 and 1, the key 1 must not mean class 0.
    const namedByDigits = classNames.every((name) => /^\d$/.test(name));
    return classNames.map((name, index) => [namedByDigits ? name : String(index + 1), name]);
  },
};
