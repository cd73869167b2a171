// The decisions of report.html, kept in localStorage. Each row has its own key, so two tabs cannot clash.
//
// A row's record is {steps, exported}: its decisions, oldest first, and the labels that it had in exported files.
// A step also has `earlier`, the label that the audit had from a reviewed file when the step was made. Junk is stored
// as a skip with `junk` set, so that the page of an older audit does not take it for a class.

const BY_HAND = { picked: "hand", position: 0 };

class BrowserDecisions extends Decisions {
  #prefix = `hf_lld:review:1:${data.fingerprint}:`;
  #records = new Map();
  #lastTime = 0;

  load() {
    this.#useStorage((storage) => {
      storage.setItem(`${this.#prefix}probe`, "");
      storage.removeItem(`${this.#prefix}probe`);
      for (const key of Object.keys(storage)) this.#read(key, storage.getItem(key));
    });
    addEventListener("storage", (event) => {
      if (this.#read(event.key ?? "", event.newValue)) this.announce("Updated from another tab.");
    });
  }

  get rows() {
    return distinct([...auditedReviews.keys(), ...this.#records.keys()]);
  }

  /** The latest step, unless the audit's reviewed file has taken it in, or has a label from elsewhere in its place. */
  stepOf(row) {
    const record = this.#records.get(row);
    const step = record?.steps.at(-1);
    const earlier = this.earlierLabel(row);
    if (!step || earlier === null || earlier === step.earlier) return step;
    const isNewerThanFile = step.label !== null && step.label !== earlier && record.exported.includes(earlier);
    return isNewerThanFile ? step : undefined;
  }

  earlierLabel(row) {
    const review = auditedReviews.get(row);
    if (!review) return null;
    return review.junk ? JUNK : review.label;
  }

  /** A second thought does not change how a row was picked. */
  originOf(row) {
    const origin = super.originOf(row);
    return origin?.picked === undefined ? this.#newOrigin(row) : origin;
  }

  get currentRow() {
    return findings.queue.find(({ row }) => this.isOpen(row))?.row;
  }

  /** The rows with a decision that this audit does not know. */
  get pendingRows() {
    return [...this.#records.keys()].filter((row) => this.labelOf(row) !== this.earlierLabel(row));
  }

  /** The rows that were left one way in this browser, and on which a reviewed file has the last word. */
  get overruledRows() {
    return [...this.#records.keys()].filter((row) => {
      const { steps, exported } = this.#records.get(row);
      const here = steps.at(-1)?.label ?? null;
      const standing = this.labelOf(row);
      return here !== standing && (here !== null || exported.includes(standing));
    });
  }

  addSteps(rows, label) {
    // Two decisions can fall in one tick of the clock, and Undo needs their order.
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const origins = rows.map((row) => this.originOf(row));
    for (const [index, row] of rows.entries()) {
      const { steps = [], exported = [] } = this.#records.get(row) ?? {};
      const { picked, position } = origins[index];
      const step = { label, earlier: this.earlierLabel(row), picked, position, time: this.#lastTime };
      this.#write(row, { steps: [...steps, step], exported });
    }
    return true;
  }

  dropSteps(rows) {
    for (const row of rows) {
      const { steps, exported } = this.#records.get(row);
      const isEmptied = steps.length === 1 && !exported.length;
      this.#write(row, isEmptied ? undefined : { steps: steps.slice(0, -1), exported });
    }
    return true;
  }

  /** Remember what an export holds, to tell on a later page that a file's label is only an older decision. */
  markExported() {
    for (const row of this.pendingRows) {
      const { steps, exported } = this.#records.get(row);
      this.#write(row, { steps, exported: distinct([...exported, this.labelOf(row)]) });
    }
  }

  discardAll() {
    for (const row of [...this.#records.keys()]) this.#write(row, undefined);
    this.announce("Your decisions were discarded.");
  }

  /** The rule of `Turns.entry_for` in the server's turns.py, which gives the reason. */
  #newOrigin(row) {
    const entry = queue.get(row);
    if (!entry) return BY_HAND;
    const isOutOfTurn = entry.picked === "uncertain" && !entry.position && row !== this.currentRow;
    return isOutOfTurn ? BY_HAND : entry;
  }

  #write(row, record) {
    const key = this.#prefix + row;
    if (!record) {
      this.#records.delete(row);
      this.#useStorage((storage) => storage.removeItem(key));
      return;
    }
    this.#records.set(row, record);
    const asStored = (_, part) => (part?.label === JUNK ? { ...part, label: null, junk: true } : part);
    this.#useStorage((storage) => storage.setItem(key, JSON.stringify(record, asStored)));
  }

  #read(key, value) {
    const row = key.startsWith(this.#prefix) ? Number(key.slice(this.#prefix.length)) : NaN;
    if (!(row < rowCount)) return false;
    const record = JSON.parse(value, (_, part) => (part?.junk ? { ...part, label: JUNK } : part));
    // The pages of older audits store one step in place of a record.
    if (record) this.#records.set(row, record.steps ? record : { steps: [record], exported: [] });
    else this.#records.delete(row);
    return true;
  }

  #useStorage(action) {
    try {
      action(localStorage);
    } catch {
      byId("storage-warning").hidden = false;
    }
  }
}

const decisions = new BrowserDecisions();
