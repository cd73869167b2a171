// The reviewer's decisions, kept in localStorage. Each row has its own key, so two tabs cannot overwrite each other.
// A record is {label, earlier, time}: the class's name (null for a skip) and the earlier review that it replaced.

class Decisions extends EventTarget {
  #prefix = `hf_lld:review:1:${data.fingerprint}:`;
  #records = new Map();
  #history = [];

  load() {
    this.#useStorage((storage) => {
      storage.setItem(`${this.#prefix}probe`, "");
      storage.removeItem(`${this.#prefix}probe`);
      for (const key of Object.keys(storage)) this.#read(key, storage.getItem(key));
    });
    const oldestFirst = [...this.#records].sort(([, first], [, second]) => first.time - second.time);
    this.#history = oldestFirst.map(([position]) => ({ position, before: undefined }));
    addEventListener("storage", (event) => {
      if (this.#read(event.key ?? "", event.newValue)) this.#announce("Updated from another tab.");
    });
  }

  /** The class that a review, here or earlier, gave the row. */
  classAt(position) {
    return classIndices.get(this.#records.get(position)?.label) ?? data.reviewed[position];
  }

  isSkipped(position) {
    return this.#records.has(position) && this.classAt(position) === NONE;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get newPositions() {
    return [...this.#records.keys()].filter((position) => this.classAt(position) !== data.reviewed[position]);
  }

  decide(position, classIndex) {
    this.#record(position, classNames[classIndex]);
    const verb = classIndex === data.given[position] ? "kept as" : "set to";
    this.#announce(`Row ${data.row[position]} ${verb} ${classNames[classIndex]}.`);
  }

  skip(position) {
    this.#record(position, null);
    this.#announce(`Row ${data.row[position]} skipped.`);
  }

  undo() {
    if (!this.canUndo) return;
    const { position, before } = this.#history.pop();
    this.#write(position, before);
    this.#announce(`Undid the decision on row ${data.row[position]}.`);
  }

  forget(positions, message) {
    const forgotten = new Set(positions);
    for (const position of forgotten) this.#write(position, undefined);
    this.#history = this.#history.filter(({ position }) => !forgotten.has(position));
    this.#announce(message);
  }

  discardAll() {
    this.forget(this.#records.keys(), "Your decisions were discarded.");
  }

  #record(position, label) {
    this.#history.push({ position, before: this.#records.get(position) });
    const time = performance.timeOrigin + performance.now();
    this.#write(position, { label, earlier: classNames[data.reviewed[position]] ?? null, time });
  }

  #write(position, record) {
    const key = this.#prefix + data.row[position];
    if (record) this.#records.set(position, record);
    else this.#records.delete(position);
    this.#useStorage((storage) => (record ? storage.setItem(key, JSON.stringify(record)) : storage.removeItem(key)));
  }

  #read(key, value) {
    const position = key.startsWith(this.#prefix) ? positionOfRow[key.slice(this.#prefix.length)] : undefined;
    if (position === undefined) return false;
    const record = JSON.parse(value);
    // A reviewed file that came after the decision has the last word.
    const earlier = classNames[data.reviewed[position]];
    if (record && (earlier === undefined || earlier === record.earlier)) this.#records.set(position, record);
    else this.#records.delete(position);
    return true;
  }

  #useStorage(action) {
    try {
      action(localStorage);
    } catch {
      byId("storage-warning").hidden = false;
    }
  }

  #announce(message) {
    this.dispatchEvent(new CustomEvent("change", { detail: message }));
  }
}

const decisions = new Decisions();
