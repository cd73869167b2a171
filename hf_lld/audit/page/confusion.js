// The confusion plot. With many classes it opens on those of the largest confusions, and can grow to a scrolling grid.

const COMPACT_CLASSES = 12;
const MAX_PLOTTED_CLASSES = 200;
const MAX_UPRIGHT_HEADINGS = 5;
const shortCount = new Intl.NumberFormat("en", { notation: "compact" });

const pairKey = (given, suggested) => given * classNames.length + suggested;

function countPairs() {
  const counts = new Map();
  for (let position = 0; position < rowCount; position++) {
    if (data.given[position] === NONE || data.suggested[position] === NONE) continue;
    const key = pairKey(data.given[position], data.suggested[position]);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

function confusionsByCount(counts) {
  return [...counts]
    .map(([key, count]) => ({ given: Math.floor(key / classNames.length), suggested: key % classNames.length, count }))
    .filter(({ given, suggested }) => given !== suggested)
    .sort((first, second) => second.count - first.count);
}

function matrixCell(given, suggested, count, largest) {
  if (!count) return element("td");
  const attributes = {
    class: given === suggested ? "agrees" : "",
    style: `--shade: ${Math.round(15 + (85 * count) / largest)}%`,
    tabindex: -1,
    "data-given": given,
    "data-suggested": suggested,
    "aria-label": `${countOf(count, "row")} given ${classNames[given]}, suggested ${classNames[suggested]}`,
  };
  return element("td", {}, element("button", attributes, shortCount.format(count)));
}

function renderMatrix(classes, counts, largest) {
  const heading = (index, scope) =>
    element("th", { scope, title: classNames[index] }, element("span", {}, classNames[index]));
  const corner = element("td", { class: "corner" }, "suggested →", element("br"), "given ↓");
  const rows = classes.map((given) => {
    const cells = classes.map((other) => matrixCell(given, other, counts.get(pairKey(given, other)), largest));
    return element("tr", {}, heading(given, "row"), ...cells);
  });
  byId("matrix").className = classes.length > MAX_UPRIGHT_HEADINGS ? "dense" : "";
  byId("matrix").replaceChildren(
    element("thead", {}, element("tr", {}, corner, ...classes.map((index) => heading(index, "col")))),
    element("tbody", {}, ...rows),
  );
  byId("matrix").querySelector("button")?.setAttribute("tabindex", 0);
}

// The plot is one stop for the Tab key, and the arrows move inside it.
function moveInMatrix(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  let cell = event.target.closest("td");
  do cell = byId("matrix").rows[cell.parentElement.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  while (cell && !cell.querySelector("button"));
  if (!cell) return;
  event.target.tabIndex = -1;
  cell.firstChild.tabIndex = 0;
  cell.firstChild.focus();
}

function setUpConfusion() {
  const counts = countPairs();
  const confusions = confusionsByCount(counts);
  const hasMany = classNames.length > COMPACT_CLASSES;
  const confusedFirst = hasMany ? confusions.flatMap(({ given, suggested }) => [given, suggested]) : [];
  const order = [...new Set([...confusedFirst, ...classNames.keys()])].slice(0, MAX_PLOTTED_CLASSES);

  function render(isExpanded) {
    const classes = isExpanded ? order : order.slice(0, COMPACT_CLASSES);
    renderMatrix(classes, counts, confusions[0]?.count ?? 1);
    byId("confusion").classList.toggle("expanded", isExpanded);
    byId("matrix-size").textContent = `Show ${isExpanded ? COMPACT_CLASSES : order.length} classes`;
    byId("matrix-size").onclick = () => render(!isExpanded);
    byId("matrix-caption").textContent =
      classes.length < classNames.length
        ? `The ${classes.length} most confused of ${formatCount(classNames.length)} classes.`
        : "Off the diagonal, the audit prefers another class.";
  }

  byId("matrix-size").hidden = !hasMany;
  byId("matrix").onkeydown = moveInMatrix;
  byId("matrix").onclick = ({ target: { dataset } }) => {
    if (dataset.given) showSuspects({ given: Number(dataset.given), suggested: Number(dataset.suggested) });
  };
  for (const type of ["mouseover", "focusin"]) {
    byId("matrix").addEventListener(type, ({ target }) => {
      if (target.dataset.given) byId("matrix-readout").textContent = `${target.getAttribute("aria-label")}.`;
    });
  }
  render(false);
}
