// The confusion plot. With many classes it opens on the most confused pairs, and can grow to a scrolling grid.

const COMPACT_CLASSES = 12;
const MAX_PLOTTED_CLASSES = 200;
const MAX_UPRIGHT_HEADINGS = 5;
const shortCount = new Intl.NumberFormat("en", { notation: "compact" });

const hasManyKinds = () => kinds.length > COMPACT_CLASSES;
let isGridOpen = false;
let isGridOutdated = false;

const confusedPairs = () =>
  findings.summary.disputed_pairs.map(({ label, alternative, rows }) => {
    return { given: kindOf(label), suggested: kindOf(alternative), rows };
  });

const pairKey = (given, suggested) => given * kinds.length + suggested;

function matrixCell(given, suggested, count) {
  if (!count) return element("td");
  const highestCount = findings.summary.disputed_pairs[0]?.rows ?? count;
  const attributes = {
    class: given === suggested ? "agrees" : "",
    style: `--shade: ${Math.round(15 + (85 * count) / highestCount)}%`,
    tabindex: -1,
    "data-given": given,
    "data-suggested": suggested,
    "aria-label": `${countOf(count, task.countedAs)} given ${kindTitle(given)}, alternative ${kindTitle(suggested)}`,
  };
  return element("td", {}, element("button", attributes, shortCount.format(count)));
}

function renderMatrix([givenClasses, suggestedClasses], counts) {
  const heading = (index, scope) =>
    element("th", { scope, title: kindTitle(index) }, element("span", {}, kindTitle(index)));
  const corner = element("td", { class: "corner" }, "alternative →", element("br"), "given ↓");
  const rows = givenClasses.map((given) => {
    const cells = suggestedClasses.map((other) => matrixCell(given, other, counts.get(pairKey(given, other))));
    return element("tr", {}, heading(given, "row"), ...cells);
  });
  byId("matrix").className = suggestedClasses.length > MAX_UPRIGHT_HEADINGS ? "dense" : "";
  byId("matrix").replaceChildren(
    element("thead", {}, element("tr", {}, corner, ...suggestedClasses.map((index) => heading(index, "col")))),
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

function drawConfusion() {
  const isWhole = isGridOpen || !hasManyKinds();
  const counts = new Map();
  for (const [given, likelier, count] of findings.pairCounts) {
    if (isWhole || given !== likelier) counts.set(pairKey(kindOf(given), kindOf(likelier)), count);
  }
  const pairs = confusedPairs();
  // Each axis has only the classes that it needs, so that every pair fits.
  const pairAxes = ["given", "suggested"].map((side) => distinct(pairs.map((pair) => pair[side])));
  const classes = distinct([...pairAxes.flat(), ...kinds.keys()]).slice(0, MAX_PLOTTED_CLASSES);
  for (const axis of [...pairAxes, classes]) axis.sort((first, second) => first - second);

  renderMatrix(isWhole ? [classes, classes] : pairAxes, counts);
  for (const id of ["matrix", "matrix-readout"]) byId(id).hidden = !isWhole && !pairs.length;
  byId("confusion").classList.toggle("wide", hasManyKinds());
  byId("matrix-size").hidden = !hasManyKinds();
  byId("matrix-size").textContent = isWhole ? "Show the most confused" : `Show ${classes.length} classes`;
  byId("matrix-caption").textContent = isWhole
    ? "Off the diagonal, the text suggests another class than the label."
    : `Rows whose text suggests another class, for the most confused of ${formatCount(kinds.length)} classes.`;
  isGridOutdated = false;
}

/** The grid of many classes can take a second, so it waits until it next comes into view. */
function renderConfusion() {
  if (isGridOpen) isGridOutdated = true;
  else if (task.hasPlot) drawConfusion();
}

function setUpConfusion() {
  byId("confusion").hidden = !task.hasPlot;
  byId("matrix-size").onclick = () => {
    isGridOpen = !isGridOpen;
    drawConfusion();
  };
  const watcher = new IntersectionObserver((changes) => {
    if (isGridOutdated && changes.at(-1).isIntersecting) drawConfusion();
  });
  watcher.observe(byId("confusion"));
  byId("matrix").onkeydown = moveInMatrix;
  byId("matrix").onclick = ({ target: { dataset } }) => {
    if (dataset.given) showSuspects({ given: Number(dataset.given), suggested: Number(dataset.suggested) });
  };
  for (const type of ["mouseover", "focusin"]) {
    byId("matrix").addEventListener(type, ({ target }) => {
      if (target.dataset.given) byId("matrix-readout").textContent = `${target.getAttribute("aria-label")}.`;
    });
  }
}
