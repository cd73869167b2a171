// Several annotators: each one's record, and who said what on a row. Without annotators, all of this is empty.

const ANNOTATORS_AT_A_TIME = 15;
const NAMES_IN_CARD = 12;
const annotatorRecords = () => findings.summary.annotators ?? [];
let annotatorsShown = ANNOTATORS_AT_A_TIME;

/** A row's answers as [class, the names of those who gave it], commonest first. */
function votesOn(row) {
  const votes = new Map();
  for (const [annotator, label] of answersOf(row)) {
    if (!votes.has(label)) votes.set(label, []);
    votes.get(label).push(data.annotatorNames[annotator]);
  }
  return [...votes].map(([label, names]) => [data.classes[label], names]).sort((a, b) => b[1].length - a[1].length);
}

const voteChip = ([label, names]) => element("span", { class: "chip" }, `${label} × ${names.length}`);

rowFacts.push((row) => votesOn(row).map((vote) => Object.assign(voteChip(vote), { title: vote[1].join(", ") })));

/** The lines that say on the review card who gave which answer. */
function renderVotes(row) {
  const accuracyOf = new Map(annotatorRecords().map((record) => [record.annotator, record.estimated_accuracy]));
  const line = ([label, names]) => {
    const shown = names.slice(0, NAMES_IN_CARD).map((name) => `${name} (${Math.round(100 * accuracyOf.get(name))}%)`);
    const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : "";
    return element("li", {}, voteChip([label, names]), element("span", { class: "muted" }, shown.join(", ") + more));
  };
  return votesOn(row).map(line);
}

subsets.annotator = (name) => {
  const annotator = data.annotatorNames.indexOf(name);
  const ownAnswers = (row) =>
    answersOf(row).flatMap(([who, label]) => (who === annotator ? [data.classes[label]] : []));
  return {
    caption: `The rows on which the audit overrules ${name}.`,
    has: (row) => ownAnswers(row).some((label) => label !== suggestedLabel(row)),
    remark: (row) => `${name} said ${ownAnswers(row).join(", ")}`,
  };
};

function annotatorRow({ annotator, answers, estimated_accuracy: accuracy, usual_confusions: confusions }) {
  const confusion = ({ true_label: truth, label, share }) =>
    element("span", { class: "chip" }, `${truth} as ${label}, ${Math.round(100 * share)}%`);
  return element(
    "tr",
    {},
    element(
      "td",
      {},
      linkButton(annotator, () => showSubset("annotator", annotator)),
    ),
    numberCell(answers),
    element("td", { class: "accuracy" }, meter(accuracy, formatPercent(accuracy))),
    element("td", {}, element("div", { class: "actions" }, ...confusions.map(confusion))),
  );
}

function renderAnnotators() {
  const records = annotatorRecords();
  byId("annotator-count").textContent = `${countOf(records.length, "annotator")}, least accurate first`;
  byId("annotator-rows").replaceChildren(...records.slice(0, annotatorsShown).map(annotatorRow));
  byId("more-annotators").parentElement.hidden = annotatorsShown >= records.length;
}

function setUpAnnotators() {
  for (const id of ["annotators", "annotators-link"]) byId(id).hidden = !annotatorRecords().length;
  byId("more-annotators").onclick = () => {
    annotatorsShown = 2 * annotatorsShown + ANNOTATORS_AT_A_TIME;
    renderAnnotators();
  };
}
