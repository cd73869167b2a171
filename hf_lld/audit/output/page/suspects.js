// The ranked list. Only one page of it is ever in the document.

const PAGE_SIZE = 20;
const EXCERPT_LENGTH = 400;
// Its `findings` are those by which it was sorted.
const listing = { rows: [], marked: undefined, remark: undefined, page: 0, findings: undefined };
// A refit may change a row's alternative, so each button knows the label that it shows.
const labelOfButton = new WeakMap();
// Each of these gives some nodes for the line under a listed text. Any script may add one.
const rowFacts = [
  // The queue does not show this, since it would sway the reviews that are to judge it.
  (row) =>
    opinionOf(row) === null
      ? []
      : [element("span", { class: "opinion" }, `second opinion: ${titleOf(opinionOf(row))}`)],
];

/** Splitting at a pattern with a group leaves the hits at the odd places. */
function withMarks(text) {
  if (!listing.marked) return [text];
  return text.split(listing.marked).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

function rowText(text) {
  const body = element("p", { class: "text must-see", dir: "auto" });
  if (text.length <= EXCERPT_LENGTH) {
    body.append(...withMarks(text));
    return [body];
  }
  const hit = listing.marked?.exec(text)?.index ?? 0;
  const start = Math.max(0, hit - EXCERPT_LENGTH / 2);
  body.append(...withMarks((start ? "…" : "") + shorten(text.slice(start), EXCERPT_LENGTH)));
  const expand = (event) => {
    body.replaceChildren(...withMarks(text));
    body.closest("li").focus({ preventScroll: true });
    event.currentTarget.remove();
  };
  return [body, linkButton("Show all", expand)];
}

function rowChoices(row) {
  const decide = (label) => decideRow(row, label);
  const choice = (key, verb, label, style = "") => {
    const name = element("strong", {}, ...breakable(task.describe(label, row)));
    const attributes = { class: `choice ${style}`, "aria-keyshortcuts": key, disabled: label === null };
    const button = element(
      "button",
      { ...attributes, onclick: () => decide(label) },
      element("span", {}, `${verb} `),
      name,
    );
    labelOfButton.set(button, label);
    return button;
  };
  const isSuggested = findings.rows.flagged[row] || givenLabel(row) === null;
  return element(
    "div",
    { class: "row-choices" },
    choice("k", "Keep", givenLabel(row)),
    choice("a", "Change to", alternativeLabel(row), isSuggested ? "suggestion" : ""),
    element("button", { class: "small", "aria-keyshortcuts": "c", onclick: () => task.edit(row, decide) }, "Other…"),
    element("button", { class: "small", "aria-keyshortcuts": "j", onclick: () => decide(JUNK) }, "Junk"),
  );
}

/** The score of a row that has a label, and whether it is flagged or disputed. */
function doubtNodes(row) {
  if (givenLabel(row) === null) return [];
  const score = findings.rows.scorePercent[row] / 100;
  const nodes = [meter(score, `score ${score.toFixed(2)}`)];
  if (findings.rows.flagged[row]) nodes.push(element("span", { class: "flag" }, "flagged"));
  else if (findings.rows.disputed[row]) nodes.push("disputed");
  return nodes;
}

function suspectRow(row) {
  const undo = (event) => {
    if (event.currentTarget === document.activeElement) event.currentTarget.closest("li").focus();
    decisions.undo(decisions.rowsDecidedWith(row));
  };
  const facts = element(
    "p",
    { class: "facts muted" },
    element("span", {}, rowName(row)),
    element("span", { class: "until-decided" }, ...doubtNodes(row)),
    listing.remark ? element("strong", { class: "remark" }, listing.remark(row)) : "",
    ...rowFacts.flatMap((facts) => facts(row)),
    element("span", { class: "verdict" }),
    element("button", { class: "link", "aria-keyshortcuts": "u", onclick: undo }, "Undo"),
  );
  const copies = element("p", { class: "copies" }, ...copiesNotice(row, () => dropWithCopies(row)));
  const attributes = { class: "reviewable", "data-row": row, tabindex: -1, "aria-label": `Row ${row}` };
  return element("li", attributes, element("div", {}, ...task.renderListed(row), facts, copies), rowChoices(row));
}

/** Say which label the reviews have given a row. Empty if none. */
function verdictOn(row) {
  const copy = decidingCopy(row);
  if (copy !== undefined) return `✓ ${describe(decisions.labelOf(copy), copy)} (as its copy, row ${copy})`;
  const label = decisions.labelOf(row);
  if (label === null) return "";
  const isEarlier = label === decisions.earlierLabel(row) || !decisions.canUndo(row);
  return isEarlier ? `✓ ${describe(label, row)} (earlier review)` : `✓ ${describe(label, row)}`;
}

/** Rows stay where they are after a decision, so that the focus and the reader's place are kept. */
function renderVerdicts() {
  for (const line of byId("suspect-rows").children) {
    const row = Number(line.dataset.row);
    const label = decisions.labelOf(row);
    const verdict = verdictOn(row);
    const button = (key) => line.querySelector(`[aria-keyshortcuts=${key}]`);
    line.querySelector(".verdict").textContent = verdict;
    line.querySelector(".until-decided").hidden = verdict !== "";
    button("j").ariaPressed = label === JUNK;
    for (const key of ["k", "a"]) button(key).ariaPressed = label !== null && label === labelOfButton.get(button(key));
    button("u").hidden = label === null || !decisions.canUndo(row);
  }
}

function renderSuspects() {
  const { rows, page } = listing;
  const pageCount = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  byId("suspect-rows").replaceChildren(...rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(suspectRow));
  const order = hasGivenLabels ? ", most suspect first" : "";
  byId("match-count").textContent = `${formatCount(rows.length)} of ${countOf(rowCount, "row")}${order}`;
  byId("page-number").textContent = `Page ${formatCount(page + 1)} of ${formatCount(pageCount)}`;
  byId("page-number").parentElement.hidden = pageCount === 1;
  byId("previous-page").disabled = page === 0;
  byId("next-page").disabled = page === pageCount - 1;
  renderVerdicts();
}

function listRows(rows, marked, remark) {
  Object.assign(listing, { rows, marked, remark, page: 0, findings });
  byId("sort-again").hidden = true;
  renderSuspects();
}

/** Follow a refit, unless the reviewer may be working in the list, whose rows must then stay where they are. */
function refreshSuspects() {
  renderFilterOptions();
  byId("nothing-flagged").hidden = !hasGivenLabels || findings.summary.flagged_rows > 0;
  if (listing.findings === findings) return;
  const isQueueAtWork = isInView(byId("review")) && !byId("suspects").matches(":hover, :focus-within");
  if (isQueueAtWork && listing.page === 0 && !isFiltered() && !document.querySelector("dialog[open]")) applyFilters();
  else byId("sort-again").hidden = false;
}

function turnPage(step) {
  listing.page += step;
  renderSuspects();
  goTo(byId("suspects"));
}

function moveInList(event) {
  const line = event.target.closest("li");
  const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
}

function setUpSuspects() {
  byId("previous-page").onclick = () => turnPage(-1);
  byId("next-page").onclick = () => turnPage(1);
  byId("suspect-rows").onkeydown = moveInList;
  byId("suspect-rows").addEventListener("focusin", ({ target }) => {
    if (target.matches(":focus-visible")) target.closest("li").scrollIntoView({ block: "nearest" });
  });
  // The keys stay with the queue, unless the keyboard itself comes to the list.
  byId("suspect-rows").addEventListener("click", (event) => event.detail && document.activeElement.blur(), true);
  decisions.addEventListener("change", renderVerdicts);
}
