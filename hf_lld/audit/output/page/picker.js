// The dialog that picks one class among any number, or several tags, or adds one.

const isNumber = (name) => /^[+-]?[\p{Nd}.,]+$/u.test(name);
const searchable = (name) =>
  name
    .toLowerCase()
    .replaceAll(/[\s_-]+/g, " ")
    .trim();

/** Why the audit would not take a new name for a class, if it would not. */
function objectionTo(name) {
  const key = name.normalize("NFKC").toLowerCase().replace(/\.0+$/, "");
  if (data.noLabelMarks.includes(key)) return `“${name}” is read as no label. Skip the row, or mark it as junk.`;
  if (isNumber(key) && !data.kinds.some(isNumber))
    return `“${name}” is a number, and the labels are words. Give it a name.`;
  if (!/[\p{L}\p{N}]/u.test(name)) return "A name needs a letter or a digit.";
}

/** The names that have every typed word, the closest first. */
function namesMatching(typed, names) {
  const query = searchable(typed);
  const words = query.split(" ");
  const distance = (name) => {
    const tests = [name === typed, searchable(name) === query, searchable(name).startsWith(query), true];
    return tests.indexOf(true);
  };
  const matches = names.filter((name) => words.every((word) => searchable(name).includes(word)));
  return matches.sort((first, second) => distance(first) - distance(second));
}

/** With a set `several`, a pick goes into it or out of it, and `choose` is called with the set when that is saved. */
function pickClass({ title, text, names, remarks = new Map(), choose, several, noun = "class" }) {
  const dialog = byId("picker");
  const search = byId("picker-search");
  const list = byId("picker-options");
  const knownName = (typed) => names.find((name) => searchable(name) === searchable(typed));
  const isTyped = (name) => searchable(name) === searchable(search.value);
  let active = NONE;
  let offered = [];
  // The arrows go on from the latest tick.
  let ticked = NONE;

  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    active = index;
    list.children[active]?.setAttribute("aria-selected", "true");
    list.children[active]?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function finish(choice) {
    dialog.close();
    choose(choice);
  }

  /** The tags of a list such as "loan, refund", if that is what the field holds. A tag's own name may have a comma. */
  function typedList() {
    const typed = search.value;
    const isStartOfName = names.some((name) => searchable(name).startsWith(searchable(typed)));
    if (!several || !/[,;]/.test(typed) || isStartOfName) return undefined;
    const parts = typed.split(/[,;]/).map((part) => part.trim());
    return distinct(parts.filter(Boolean).map((part) => knownName(part) ?? part));
  }

  function tickAll(tags) {
    for (const name of tags) {
      several.add(name);
      if (!names.includes(name)) names.unshift(name);
    }
    search.value = "";
    narrow();
  }

  function toggle(name) {
    if (!several.delete(name)) several.add(name);
    if (!names.includes(name)) names.unshift(name);
    const wasNarrowed = search.value !== "";
    const { scrollTop } = list;
    search.value = "";
    narrow();
    ticked = offered.indexOf(name);
    if (wasNarrowed) list.children[ticked].scrollIntoView({ block: "nearest" });
    else list.scrollTop = scrollTop;
  }

  /** The tags that the field stands for, or undefined if it is unclear what it means. */
  function tagsInField() {
    const typed = search.value.trim();
    if (!typed) return [];
    const tags = typedList() ?? [knownName(typed) ?? typed];
    const isUnclear = (name) => !names.includes(name) && (objectionTo(name) || namesMatching(name, names).length);
    return tags.some(isUnclear) ? undefined : tags;
  }

  /** What is still in the field counts as ticked. */
  function save() {
    const tags = tagsInField();
    if (tags) return finish(new Set([...several, ...tags]));
    byId("picker-hint").textContent ||= `Pick a line for “${search.value.trim()}”, or empty the field.`;
    search.focus();
  }

  function line(index, { caption, remark, isNew, onclick }) {
    // The keys stay with the field.
    const onmousedown = (event) => event.preventDefault();
    const attributes = {
      id: `class-option-${index}`,
      role: "option",
      class: isNew && "new-class",
      onclick,
      onmousedown,
    };
    return element("li", attributes, caption, element("span", { class: "muted" }, isNew ? "↓ then Enter" : remark));
  }

  function option(name, index) {
    const onclick = () => (several ? toggle(name) : finish(name));
    if (!names.includes(name)) return line(index, { caption: `Add the ${noun} “${name}”`, isNew: true, onclick });
    const box = several?.has(name) ? "☑" : "☐";
    return line(index, {
      caption: several ? `${box} ${name}` : name,
      remark: remarks.get(name) ?? "",
      isNew: false,
      onclick,
    });
  }

  /** Offer one line that ticks all of some typed tags. Returns whether Enter alone may pick it. */
  function offerList(tags) {
    const added = tags.filter((name) => !names.includes(name));
    const objection = added.map(objectionTo).find(Boolean);
    const quoted = tags.map((name) => (added.includes(name) ? `“${name}” (new)` : `“${name}”`));
    const option = {
      caption: `Tick ${quoted.join(", ")}`,
      remark: "",
      isNew: added.length > 0,
      onclick: () => tickAll(tags),
    };
    offered = [];
    list.replaceChildren(...(objection || !tags.length ? [] : [line(0, option)]));
    byId("picker-hint").textContent = objection ?? "";
    return tags.length > 0 && !added.length;
  }

  /** Offer the names that match what is typed, and that as a new one. Returns whether Enter may pick the first. */
  function offerMatches(typed) {
    const matches = namesMatching(typed, names);
    const isNew = typed && !matches.some(isTyped);
    const objection = isNew && objectionTo(typed);
    offered = isNew && !objection ? [...matches, typed] : matches;
    list.replaceChildren(...offered.map(option));
    byId("picker-hint").textContent = matches.length ? "" : objection || `No ${noun} has this in its name.`;
    return typed !== "" && matches.length > 0;
  }

  function narrow() {
    const tags = typedList();
    // Enter alone must pick neither a class that was never asked for, nor a typing slip as a new one.
    const isFirstMeant = tags ? offerList(tags) : offerMatches(search.value.trim());
    list.scrollTop = 0;
    ticked = NONE;
    byId("picker-chosen").textContent = several ? [...several].join(", ") || `No ${noun}` : "";
    activate(isFirstMeant ? 0 : NONE);
  }

  search.oninput = narrow;
  search.onkeydown = (event) => {
    if (event.isComposing) return;
    const count = list.childElementCount;
    const from = active === NONE ? ticked : active;
    if (event.key === "ArrowDown") activate(count ? (from + 1) % count : NONE);
    else if (event.key === "ArrowUp") activate(count ? (Math.max(from, 0) + count - 1) % count : NONE);
    else if (event.key === "Enter" && several && active === NONE && !search.value) save();
    else if (event.key === "Enter") list.children[active]?.click();
    else return;
    event.preventDefault();
  };
  byId("picker-title").textContent = title;
  byId("picker-text").textContent = shorten(text, 240);
  byId("picker-several").hidden = !several;
  byId("picker-save").onclick = save;
  byId("picker-none").onclick = () => finish(new Set());
  search.placeholder = `Type part of a name, or a new ${noun}`;
  search.value = "";
  dialog.showModal();
  narrow();
}
