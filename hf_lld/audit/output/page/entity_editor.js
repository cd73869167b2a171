// The dialog in which words are chosen and given a type.

const MAX_NUMBERED_TYPES = 9;
// A hand moves the pointer a little during a click.
const DRAG_PIXELS = 5;

class EntityEditor {
  #dialog = byId("editor");
  #box = byId("editor-words");
  #sentence;
  #entities;
  #doubted;
  #decide;
  // The chosen words lie between these two.
  #anchor = 0;
  #cursor = 0;
  // Words that were chosen and got no type are probably a change that the reviewer thinks is made.
  #awaitsType = false;

  constructor(row, decide) {
    this.#sentence = sentenceOf(row);
    this.#entities = entitiesOf(decisions.draftOf(row), this.#sentence);
    this.#doubted = doubtedEntities(row, this.#sentence);
    this.#decide = decide;
    byId("editor-title").textContent = `The entities of row ${row}`;
  }

  /** It opens on the first doubted entity. */
  open() {
    const actions = this.#actions();
    const button = ([key, name, onclick]) =>
      element("button", { class: "small", onclick }, element("kbd", {}, key), ` ${name}`);
    byId("editor-types").replaceChildren(...actions.map(button));
    byId("editor-save").onclick = () => this.#save();
    byId("editor-earlier").onclick = () => this.#widen(-1, 0);
    byId("editor-later").onclick = () => this.#widen(0, 1);
    this.#box.onpointerdown = (event) => this.#press(event);
    this.#dialog.onkeydown = (event) => this.#handleKey(event, actions);
    const { start, end } = this.#doubted[0] ?? { start: 0, end: 1 };
    this.#anchor = start;
    this.#cursor = end - 1;
    this.#dialog.showModal();
    this.#render();
  }

  /** What can be done to the words, as [key, caption, action]. */
  #actions() {
    const setType = (type) => this.#setType(type);
    const title = "The type of the chosen words";
    const pickType = () => pickClass({ title, text: "", names: task.knownKinds(), noun: "type", choose: setType });
    const types = data.ownKinds.slice(0, MAX_NUMBERED_TYPES);
    const actions = [
      ...types.map((type, index) => [String(index + 1), type, () => setType(type)]),
      ["O", "No entity", () => setType(null)],
      ["T", "Other type…", pickType],
    ];
    const hasCutWord = this.#entities.some((entity) => cutsWord(this.#sentence, entity));
    return hasCutWord ? [...actions, ["W", "Whole words", () => this.#mendCutWords()]] : actions;
  }

  get #chosen() {
    return { start: Math.min(this.#anchor, this.#cursor), end: Math.max(this.#anchor, this.#cursor) + 1 };
  }

  /** The entities that have any of the chosen words. */
  get #touched() {
    const { start, end } = this.#chosen;
    return this.#entities.filter((entity) => entity.start < end && start < entity.end);
  }

  /** The entity that has just the chosen words, if one does. */
  get #chosenEntity() {
    const { start, end } = this.#chosen;
    return this.#entities.find((entity) => entity.start === start && entity.end === end);
  }

  get #wordNodes() {
    return [...this.#box.querySelectorAll("[data-at]")];
  }

  #render() {
    this.#box.replaceChildren(...sentenceNodes(this.#sentence, this.#entities, this.#doubted));
    this.#moveTo(this.#anchor, this.#cursor);
    this.#awaitsType = false;
  }

  /** The words' nodes stay, since a touch ends when its node is replaced. */
  #choose(anchor, cursor) {
    const lastWord = this.#sentence.bounds.length - 1;
    if (lastWord < 0) return;
    this.#anchor = Math.min(Math.max(anchor, 0), lastWord);
    this.#cursor = Math.min(Math.max(cursor, 0), lastWord);
    const { start, end } = this.#chosen;
    for (const node of this.#wordNodes) {
      const at = Number(node.dataset.at);
      node.classList.toggle("chosen", start <= at && at < end);
    }
    this.#awaitsType = !this.#chosenEntity;
    const { from, to } = onWholeWords(this.#sentence, this.#chosen);
    const type = this.#chosenEntity?.kind ?? "not an entity";
    this.#say(`Chosen: ${this.#sentence.text.slice(from, to)} (${type})`);
  }

  #say(message, isWarning = false) {
    byId("editor-status").textContent = message;
    byId("editor-status").classList.toggle("warning", isWarning);
    this.#box.focus({ preventScroll: true });
  }

  #moveTo(anchor, cursor) {
    this.#choose(anchor, cursor);
    this.#box.querySelector(`[data-at="${this.#cursor}"]`)?.scrollIntoView({ block: "nearest" });
  }

  /** Choose a word more. If the chosen words belong to one entity, that grows with them. */
  #widen(stepsBefore, stepsAfter) {
    const touched = this.#touched;
    const entity = touched.length === 1 ? touched[0] : undefined;
    const start = Math.min(this.#chosen.start, entity?.start ?? Infinity);
    const end = Math.max(this.#chosen.end, entity?.end ?? 0);
    this.#moveTo(start + stepsBefore, end - 1 + stepsAfter);
    if (entity) this.#setType(entity.kind);
  }

  /** What is left of an entity beside the chosen words stays, with its type. */
  #setType(kind) {
    if (!this.#sentence.bounds.length) return;
    const { start, end } = this.#chosen;
    const touched = this.#touched;
    const leftOver = touched.flatMap((entity) => [
      { ...entity, end: start },
      { ...entity, start: end },
    ]);
    const added = kind === null ? leftOver : [...leftOver, { start, end, kind }];
    this.#entities = [
      ...this.#entities.filter((entity) => !touched.includes(entity)),
      ...added.filter((entity) => entity.start < entity.end).map((entity) => onWholeWords(this.#sentence, entity)),
    ];
    this.#render();
  }

  #mendCutWords() {
    const mended = (entity) => (cutsWord(this.#sentence, entity) ? onWholeWords(this.#sentence, entity) : entity);
    this.#entities = this.#entities.map(mended);
    this.#render();
  }

  #save() {
    if (this.#awaitsType) {
      this.#awaitsType = false;
      this.#say("The chosen words have no type yet. Give them one, or save again to leave them as they are.", true);
      return;
    }
    this.#dialog.close();
    this.#decide(labelOfEntities(this.#entities, this.#sentence));
  }

  /** The first and the last word under the pointer: those of an entity on its badge, and else the nearest word. */
  #wordsAt({ clientX: x, clientY: y }) {
    const indexOf = (node) => Number(node.dataset.at);
    const under = document.elementFromPoint(x, y);
    if (under?.matches("#editor-words .entity")) return [under.firstElementChild, under.lastElementChild].map(indexOf);
    // A word on the pointer's own line is nearer than any on another.
    const gap = ({ left, right, top, bottom }) =>
      Math.max(left - x, x - right, 0) + 1000 * Math.max(top - y, y - bottom, 0);
    const nodes = this.#wordNodes;
    const gaps = nodes.map((node) => Math.min(...[...node.getClientRects()].map(gap)));
    const nearest = indexOf(nodes[gaps.indexOf(Math.min(...gaps))]);
    return [nearest, nearest];
  }

  /** A press chooses a word, or on a badge its whole entity, and a drag from there chooses more. */
  #press(event) {
    const box = this.#box;
    const isOnScrollbar = event.target === box && event.offsetX > box.clientWidth;
    if (event.button || isOnScrollbar || !this.#sentence.bounds.length) return;
    const before = [this.#anchor, this.#cursor];
    const [first, last] = this.#wordsAt(event);
    const anchor = event.shiftKey ? this.#anchor : first;
    this.#choose(anchor, last);
    box.setPointerCapture(event.pointerId);
    let isDragging = false;
    box.onpointermove = (moved) => {
      isDragging ||= Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) > DRAG_PIXELS;
      if (!isDragging) return;
      const [firstUnder, lastUnder] = this.#wordsAt(moved);
      if (firstUnder < anchor) this.#choose(event.shiftKey ? anchor : last, firstUnder);
      else this.#choose(anchor, lastUnder);
    };
    box.onlostpointercapture = () => {
      box.onpointermove = null;
    };
    // The touch was the start of scrolling.
    box.onpointercancel = () => this.#choose(...before);
  }

  #handleKey(event, actions) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const onward = this.#box.matches(":dir(rtl)") ? -1 : 1;
    const moves = { ArrowLeft: this.#cursor - onward, ArrowRight: this.#cursor + onward, Home: 0, End: Infinity };
    const target = moves[event.key];
    const key = ["Delete", "Backspace", "0"].includes(event.key) ? "O" : shortcutKey(event).toUpperCase();
    const [, , action] = actions.find(([own]) => own === key) ?? [];
    if (target !== undefined) this.#moveTo(event.shiftKey ? this.#anchor : target, target);
    else if (action) action();
    else if (event.key === "Enter" && event.target === this.#box) this.#save();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
