// The dialog that picks one class among any number.

function pickClass(position) {
  const [dialog, search, list] = [byId("picker"), byId("picker-search"), byId("picker-options")];
  const searchable = (text) => text.toLowerCase().replaceAll(/[_-]/g, " ").trim();
  const names = classNames.map(searchable);
  let matches = [];
  let active = 0;

  function choose(classIndex) {
    dialog.close();
    decisions.decide(position, classIndex);
  }

  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    active = index;
    list.children[active]?.setAttribute("aria-selected", "true");
    list.children[active]?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function option(index) {
    const role = index === data.given[position] ? "given" : index === data.suggested[position] ? "suggested" : "";
    const attributes = { id: `class-option-${index}`, role: "option", onclick: () => choose(index) };
    return element("li", attributes, classNames[index], element("span", { class: "muted" }, role));
  }

  function narrow() {
    const query = searchable(search.value);
    const words = query.split(/\s+/);
    const closeness = (index) =>
      (classNames[index] === search.value) + (names[index] === query) + names[index].startsWith(query);
    matches = [...names.keys()].filter((index) => words.every((word) => names[index].includes(word)));
    matches.sort((first, second) => closeness(second) - closeness(first));
    list.replaceChildren(...matches.map(option));
    byId("picker-empty").hidden = matches.length > 0;
    activate(0);
  }

  search.oninput = narrow;
  search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !matches.length || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    if (step) activate((active + step + matches.length) % matches.length);
    else choose(matches[active]);
  };
  byId("picker-title").textContent = `The class of row ${data.row[position]}`;
  byId("picker-text").textContent = shorten(textAt(position), 240);
  search.value = "";
  dialog.showModal();
  narrow();
}
