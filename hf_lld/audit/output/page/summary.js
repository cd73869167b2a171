// An audit's findings on the data set as a whole, and the list of its sections. Every claim about the error rate is the
// audit's own, shown as given.

const DUPLICATES_AT_A_TIME = 10;
const CHANGES_SHOWN = 5;
const PATTERN_STATES = {
  unchecked: { badge: "Unchecked", news: "The first rows check a possible pattern of errors." },
  confirmed: { badge: "Confirmed", news: "The pattern of errors is confirmed, and its rows will be corrected." },
  rejected: { badge: "Rejected", news: "The pattern of errors is rejected, and changes no label." },
};

function renderFigures() {
  const { summary } = findings;
  const figure = (count, caption) => element("li", {}, element("strong", {}, formatCount(count)), ` ${caption}`);
  const figures = [];
  if (hasGivenLabels) {
    const corrected = findings.reviews.filter(({ row }) => findings.rows.flagged[row]).length;
    const caption = corrected ? `flagged, including ${formatCount(corrected)} changed by reviews` : "flagged";
    figures.push(figure(summary.flagged_rows, caption), figure(findings.disputedRows, "disputed"));
  }
  figures.push(figure(summary.rows, "rows"), figure(findings.kinds.length, task.kindsName));
  if (hasGivenLabels && summary.unlabelled_rows) figures.push(figure(summary.unlabelled_rows, "without a given label"));
  if (summary.reviewed_rows) figures.push(figure(summary.reviewed_rows, "reviewed"));
  byId("figures").replaceChildren(...figures);
  byId("next-step").hidden = !queue.size;
  showText("encoder", summary.encoder && `Encoder: ${summary.encoder}. `);
}

function patternExample({ row, text, suggested_label: suggested }) {
  const proposed = task.labelOfNames(suggested);
  const claim = proposed === givenLabel(row) ? "that is right" : describe(proposed, row);
  const caption = `${rowName(row)}: labelled ${describe(givenLabel(row), row)}; the pattern says ${claim}`;
  return element("li", {}, excerpt(text), element("p", { class: "muted" }, caption));
}

function renderPattern() {
  const { status, changes, examples } = findings.summary.pattern;
  const state = PATTERN_STATES[status];
  byId("pattern").hidden = !state;
  showText("pattern-news", state?.news);
  if (!state) return;
  byId("pattern-news").className = status;
  byId("pattern-status").className = `chip ${status}`;
  byId("pattern-status").textContent = state.badge;
  showList("pattern-notes", findings.patternNotes);
  const chip = ({ label, suggested_label: suggested, rows }) => {
    const names = [label, suggested].map((name) => kindTitle(kindOf(name)));
    return element("span", { class: "chip" }, `${names.join(" → ")} × ${formatCount(rows)}`);
  };
  byId("pattern-changes").replaceChildren(...changes.slice(0, CHANGES_SHOWN).map(chip));
  byId("pattern-examples").replaceChildren(...examples.map(patternExample));
}

const filterLink = (caption, filters) => linkButton(caption, () => showSuspects(filters));
const numberCell = (count) => element("td", { class: "number" }, formatCount(count));

function classRow({ label, rows, disputes, flagged_rows: flagged, estimated_noise_rate: rate, missing }) {
  const kind = kindOf(label);
  const name = element("td", {}, filterLink(kindTitle(kind), { given: kind }));
  const counts = [rows, disputes, flagged, missing].filter((count) => count !== undefined);
  const noise = element("td", {}, rate === null || !rows ? "–" : meter(rate, formatPercent(rate)));
  return element("tr", {}, name, ...counts.map(numberCell), noise);
}

function renderClasses() {
  const { classes } = findings.summary;
  const disputed = ({ disputes, rows }) => disputes / (rows || 1);
  const noisiestFirst = classes.toSorted(
    (first, second) => second.estimated_noise_rate - first.estimated_noise_rate || disputed(second) - disputed(first),
  );
  byId("class-rows").replaceChildren(...noisiestFirst.map(classRow));
  byId("missing-heading").hidden = classes[0]?.missing === undefined;
}

function renderPairs() {
  const pairRow = ({ given, suggested, rows }) => {
    const link = filterLink(`${kindTitle(given)} → ${kindTitle(suggested)}`, { given, suggested });
    return element("tr", {}, element("td", {}, link), numberCell(rows));
  };
  const pairs = confusedPairs();
  byId("pair-rows").replaceChildren(...pairs.map(pairRow));
  byId("no-pairs").hidden = pairs.length > 0;
}

function mergeRow({ labels, rows, share }) {
  const [first, second] = labels.map(kindOf);
  const names = element("td", {}, ...breakable(kindTitle(first)), " ⇄ ", ...breakable(kindTitle(second)));
  const ways = [
    filterLink(`${formatCount(rows[0])} →`, { given: first, suggested: second }),
    filterLink(`← ${formatCount(rows[1])}`, { given: second, suggested: first }),
  ];
  const cells = [...ways, formatPercent(share)].map((content) => element("td", { class: "number" }, content));
  return element("tr", {}, names, ...cells);
}

function renderMergeCandidates() {
  const candidates = findings.summary.merge_candidates;
  byId("merge-rows").replaceChildren(...candidates.map(mergeRow));
  byId("merging").hidden = !candidates.length;
}

/** The buttons that give all the rows of a text one label, or drop them. */
function groupButtons(rows) {
  const button = (caption, onclick) => element("button", { class: "small", onclick }, caption);
  const rowsWithOwnLabel = [...new Map(rows.map((row) => [givenLabel(row), row])).values()];
  const [first] = rows;
  return [
    ...rowsWithOwnLabel.map((row) => {
      return button(`All: ${describe(givenLabel(row), row)}`, () => decideRow(row, givenLabel(row)));
    }),
    button("Other…", () => task.edit(first, (label) => decideRow(first, label))),
    button("Drop all", () => dropWithCopies(first)),
  ];
}

function duplicateGroup({ text, rows, labels }) {
  const chip = ([label, count]) => element("span", { class: "chip" }, `${titleOf(label)} × ${count}`);
  const link = linkButton(`List ${countOf(rows.length, "row")}`, () => showRows(rows));
  return element(
    "li",
    { "data-row": rows[0] },
    excerpt(text),
    element("div", { class: "actions" }, ...Object.entries(labels).map(chip), link),
    element("div", { class: "actions" }, ...groupButtons(rows), element("span", { class: "verdict" })),
  );
}

function renderGroupVerdicts() {
  for (const group of byId("duplicate-groups").children) {
    const rows = withCopies(Number(group.dataset.row));
    const decided = rows.filter((row) => decisions.labelOf(row) !== null);
    const labels = distinct(decided.map((row) => decisions.labelOf(row)));
    const isSettled = labels.length === 1 && (labels[0] !== JUNK || decided.length === rows.length);
    group.querySelector(".verdict").textContent = isSettled ? `✓ ${describe(labels[0], decided[0])}` : "";
  }
}

function renderMoreDuplicates() {
  const groups = data.conflictingDuplicates;
  const list = byId("duplicate-groups");
  const shown = list.childElementCount;
  list.append(...groups.slice(shown, shown + DUPLICATES_AT_A_TIME).map(duplicateGroup));
  byId("duplicate-count").textContent = groups.length ? countOf(groups.length, "text") : "None found";
  byId("more-duplicates").parentElement.hidden = list.childElementCount === groups.length;
  renderGroupVerdicts();
}

// These draw what a refit can change.
const sectionRenderers = [
  renderFigures,
  renderPattern,
  renderClasses,
  renderPairs,
  renderMergeCandidates,
  renderConfusion,
  renderAnnotators,
  refreshSuspects,
];

function setUpSections() {
  if (!hasGivenLabels) {
    document.body.classList.add("unlabelled");
    document.querySelector("h1").firstChild.textContent = "Labelling ";
    byId("suspects-title").textContent = "Rows";
    byId("finish-scope").textContent = "The cleaned table has your rows and columns, with your labels and the guesses.";
  }
  for (const heading of document.querySelectorAll(".counted-as")) {
    heading.textContent = plural(task.countedAs).replace(/^./, (letter) => letter.toUpperCase());
  }
  renderMoreDuplicates();
  byId("more-duplicates").onclick = renderMoreDuplicates;
  decisions.addEventListener("change", renderGroupVerdicts);
  setUpAnnotators();
  setUpConfusion();
  setUpChecks();
  setUpSuspects();
  setUpFilters();
}
