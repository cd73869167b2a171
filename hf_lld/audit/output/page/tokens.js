// What is particular to entities. See single_label.js for the members of `task`, and entities.js for the labels.

// The list shows this many words on each side of the doubted ones.
const CONTEXT_WORDS = 40;
// The sentence itself shows all the given entities.
const LONGEST_DESCRIPTION = 160;

/** Without a row, the label must be tags, and its marks have no names. That spares the filters reading each text. */
function entityMarks(label, row) {
  if (row === undefined) {
    return entitiesOfTags(JSON.parse(label)).map(({ start, end, kind }) => ({ place: `${start}-${end}`, kind }));
  }
  const sentence = sentenceOf(row);
  const mark = ({ from, to, kind }) => ({
    place: `${from}-${to}`,
    kind,
    name: `${sentence.text.slice(from, to)} (${kind})`,
  });
  return entitiesOf(label, sentence).map(mark);
}

function typesIn(label) {
  const entries = JSON.parse(label);
  if (hasOffsets(label)) return entries.map(([, , kind]) => kind);
  return entitiesOfTags(entries).map(({ kind }) => kind);
}

function renderSentence(row) {
  const sentence = sentenceOf(row);
  const entities = entitiesOf(givenLabel(row), sentence);
  const nodes = sentenceNodes(sentence, entities, doubtedEntities(row, sentence));
  const text = element("p", { class: "text sentence", dir: "auto" }, ...nodes);
  if (!entities.some((entity) => cutsWord(sentence, entity))) return [text];
  return [
    text,
    element("p", { class: "muted" }, "A span cuts a word. To correct it, change the entities to whole words."),
  ];
}

function renderExcerpt(row) {
  const sentence = sentenceOf(row);
  const doubted = doubtedEntities(row, sentence);
  const start = Math.max(0, (doubted[0]?.start ?? 0) - CONTEXT_WORDS);
  const end = (doubted.at(-1)?.end ?? 0) + CONTEXT_WORDS;
  const entities = entitiesOf(givenLabel(row), sentence);
  const nodes = sentenceNodes(sentence, entities, doubted, { textNodes: withMarks, start, end });
  if (start) nodes.unshift("… ");
  if (end < sentence.bounds.length) nodes.push(" …");
  return [element("p", { class: "text sentence must-see", dir: "auto" }, ...nodes)];
}

const task = {
  ...listTask({ marksOf: entityMarks, kindsIn: typesIn, nothing: "no entity", longest: LONGEST_DESCRIPTION }),
  labelOfNames: (tags) => JSON.stringify(tags),
  // Copies may differ in their spaces, and offsets count those.
  fitsCopy: (label, row, copy) => !hasOffsets(label) || sentenceOf(row).text === sentenceOf(copy).text,
  renderRow: renderSentence,
  renderListed: renderExcerpt,
  edit: (row, decide) => new EntityEditor(row, decide).open(),
  question: "Are the entities right?",
  openQuestion: "Which entities are there?",
  editCaption: "Change entities…",
  hasPlot: true,
  countedAs: "entity",
  kindsName: "types",
};
