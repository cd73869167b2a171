// The dialog that picks one class among any number, or adds one.

function pickClass({ title, text, names, remarks, choose }) {
  const [dialog, search, list] = [byId("picker"), byId("picker-search"), byId("picker-options")];
  const searchable = (name) => name.toLowerCase().replaceAll(/[\s_-]+/g, " ").trim();
  let active = NONE;

  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    active = index;
    list.children[active]?.setAttribute("aria-selected", "true");
    list.children[active]?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function option(name, index) {
    const isNew = !names.includes(name);
    const onclick = () => {
      dialog.close();
      choose(name);
    };
    const attributes = { id: `class-option-${index}`, role: "option", class: isNew && "new-class", onclick };
    const remark = element("span", { class: "muted" }, isNew ? "↓ then Enter" : (remarks.get(name) ?? ""));
    return element("li", attributes, isNew ? `Add the class “${name}”` : name, remark);
  }

  function narrow() {
    const typed = search.value.trim();
    const query = searchable(typed);
    const words = query.split(" ");
    const closeness = (name) => (name === typed) + (searchable(name) === query) + searchable(name).startsWith(query);
    const matches = names.filter((name) => words.every((word) => searchable(name).includes(word)));
    matches.sort((first, second) => closeness(second) - closeness(first));
    const couldBeNew = /[\p{L}\p{N}]/u.test(typed) && !matches.some((name) => searchable(name) === query);
    list.replaceChildren(...[...matches, ...(couldBeNew ? [typed] : [])].map(option));
    list.scrollTop = 0;
    byId("picker-empty").hidden = matches.length > 0;
    // Enter alone must pick neither a class that was never asked for, nor a typing slip as a new one.
    activate(typed && matches.length ? 0 : NONE);
  }

  search.oninput = narrow;
  search.onkeydown = (event) => {
    if (event.isComposing) return;
    const count = list.childElementCount;
    if (event.key === "ArrowDown") activate((active + 1) % count);
    else if (event.key === "ArrowUp") activate((Math.max(active, 0) + count - 1) % count);
    else if (event.key === "Enter") list.children[active]?.click();
    else return;
    event.preventDefault();
  };
  byId("picker-title").textContent = title;
  byId("picker-text").textContent = shorten(text, 240);
  search.value = "";
  dialog.showModal();
  narrow();
}
