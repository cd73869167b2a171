// Entities in a text, and the labels that stand for them.
//
// An entity is {start, end, kind, from, to}. It touches the words from `start` to before `end`, and covers the text
// from `from` to before `to`. Those differ from its words' bounds only in data that has spans.
//
// A label is a list of IOB2 tags, one for each word. Tags stand for the given span on the same words, or else for those
// words whole. Where that is not what the reviewer means, the label lists [from, to, kind] in the file's offsets.

/** Find each word's {from, to} in a text. Returns undefined if the text is not made of those words. */
function boundsIn(text, words) {
  const bounds = [];
  for (const word of words) {
    const searchFrom = bounds.at(-1)?.to ?? 0;
    const from = text.indexOf(word, searchFrom);
    if (from === NONE || /[\p{L}\p{N}]/u.test(text.slice(searchFrom, from))) return undefined;
    bounds.push({ from, to: from + word.length });
  }
  return bounds;
}

/** A row's `text`, the `bounds` of its words, its `given` spans as [from, to], and any `offsets` of the file's own. */
function sentenceOf(row) {
  const words = entryOf(row, "words");
  const spans = entryOf(row, "spans");
  const written = spans?.text ?? textOf(row);
  const bounds = boundsIn(written, words);
  if (bounds) return { given: [], ...spans, text: written, bounds };
  const text = words.join(" ");
  return { given: [], text, bounds: boundsIn(text, words) };
}

/** The words that a stretch of the text touches, as {start, end}. */
function wordsTouched({ bounds }, from, to) {
  return { start: bounds.findIndex((word) => word.to > from), end: bounds.findLastIndex((word) => word.from < to) + 1 };
}

function onWholeWords({ bounds }, { start, end, kind }) {
  return { start, end, kind, from: bounds[start].from, to: bounds[end - 1].to };
}

/** Put an entity where its tags alone would. */
function placed(sentence, entity) {
  for (const [from, to] of sentence.given) {
    const { start, end } = wordsTouched(sentence, from, to);
    if (start === entity.start && end === entity.end) return { ...entity, from, to };
  }
  return onWholeWords(sentence, entity);
}

const isSamePlace = (first, second) => first.from === second.from && first.to === second.to;

function cutsWord({ bounds }, { start, end, from, to }) {
  return from > bounds[start].from || to < bounds[end - 1].to;
}

/** The entities of some tags, as {start, end, kind}. */
function entitiesOfTags(tags) {
  const entities = [];
  for (const [at, tag] of tags.entries()) {
    if (tag.startsWith("B-")) entities.push({ start: at, end: at + 1, kind: tag.slice(2) });
    else if (tag !== "O") entities.at(-1).end++;
  }
  return entities;
}

const hasOffsets = (label) => label?.startsWith("[[");

function entitiesOf(label, sentence) {
  const entries = JSON.parse(label) ?? [];
  if (!hasOffsets(label)) return entitiesOfTags(entries).map((entity) => placed(sentence, entity));
  return entries.map(([first, last, kind]) => {
    const [from, to] = [first, last].map((offset) => positionAt(sentence, offset));
    return { ...wordsTouched(sentence, from, to), kind, from, to };
  });
}

/** The position in the text that an offset of the file stands for. */
function positionAt({ text, offsets }, offset) {
  if (!offsets) return offset;
  const position = offsets.lastIndexOf(offset);
  // Both halves of a surrogate pair can have the offset of their character.
  return text.codePointAt(position - 1) > 0xffff ? position - 1 : position;
}

function labelOfEntities(entities, sentence) {
  const inOrder = entities.toSorted((first, second) => first.start - second.start);
  if (inOrder.some((entity) => !isSamePlace(entity, placed(sentence, entity)))) {
    const offsetAt = (position) => sentence.offsets?.[position] ?? position;
    return JSON.stringify(inOrder.map(({ from, to, kind }) => [offsetAt(from), offsetAt(to), kind]));
  }
  const tags = sentence.bounds.map(() => "O");
  for (const { start, end, kind } of inOrder) {
    tags.fill(`I-${kind}`, start, end);
    tags[start] = `B-${kind}`;
  }
  return JSON.stringify(tags);
}

/** The entities that only one of the given label and its alternative has, from the first in the sentence. */
function doubtedEntities(row, sentence) {
  const alternative = shownRow === row ? shownChoices.get(row)[1] : alternativeLabel(row);
  const [given, other] = [givenLabel(row), alternative].map((label) => entitiesOf(label, sentence));
  const notIn = (entities) => (one) => !entities.some((each) => isSamePlace(each, one) && each.kind === one.kind);
  const doubted = [...given.filter(notIn(other)), ...other.filter(notIn(given))];
  return doubted.sort((first, second) => first.start - second.start || second.end - first.end);
}

/**
 * The nodes that show a sentence as it was written, with a box round each entity.
 *
 * A word's node has its index as `data-at`, and a word that an entity cuts has two nodes. `textNodes` makes the content
 * of each, and only the words from `start` to before `end` are shown.
 */
function sentenceNodes(sentence, entities, doubted, { textNodes = (text) => [text], start = 0, end } = {}) {
  const { text, bounds } = sentence;
  const isDoubted = (at) => doubted.some((entity) => entity.start <= at && at < entity.end);

  function stretch(from, to) {
    const nodes = [];
    let position = from;
    const touched = wordsTouched(sentence, from, to);
    for (let at = touched.start; at !== NONE && at < touched.end && position < to; at++) {
      const wordFrom = Math.max(bounds[at].from, from);
      const wordTo = Math.min(bounds[at].to, to);
      const attributes = { class: isDoubted(at) && "doubted", "data-at": at };
      nodes.push(
        text.slice(position, wordFrom),
        element("span", attributes, ...textNodes(text.slice(wordFrom, wordTo))),
      );
      position = wordTo;
    }
    return [...nodes, text.slice(position, to)];
  }

  const nodes = [];
  let position = start ? bounds[start].from : 0;
  const limit = end < bounds.length ? bounds[end - 1].to : text.length;
  for (const entity of entities.toSorted((first, second) => first.from - second.from)) {
    const from = Math.max(entity.from, position);
    const to = Math.min(entity.to, limit);
    if (from >= to) continue;
    const box = element("span", { class: "entity", "data-type": entity.kind }, ...stretch(from, to));
    nodes.push(...stretch(position, from), box);
    position = to;
  }
  return [...nodes, ...stretch(position, limit)];
}
