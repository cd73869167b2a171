// What is particular to several tags a text. See single_label.js for the members of `task`.

const tagLabel = (names) => JSON.stringify([...names].sort());
const tagsOf = (label) => JSON.parse(label) ?? [];
const tagMarks = (label) => tagsOf(label).map((name) => ({ place: name, kind: name, name }));

const task = {
  ...listTask({ marksOf: tagMarks, kindsIn: tagsOf, nothing: "no tag" }),
  labelOfNames: tagLabel,
  fitsCopy: () => true,
  renderRow: (row) => renderTexts(row),
  renderListed: (row) => rowText(textOf(row)),
  keyedLabels: () => [["n", tagLabel([]), "No tag"]],
  question: "Are the tags right?",
  openQuestion: "Which tags are right?",
  editCaption: "Change tags…",
  // All its cells but one line and one column would be empty.
  hasPlot: false,
  countedAs: "row",
  kindsName: "tags",

  edit(row, decide) {
    const [given, alternative] = [givenLabel(row), alternativeLabel(row)].map(tagsOf);
    const several = new Set(tagsOf(decisions.draftOf(row)));
    pickClass({
      title: `The tags of row ${row}`,
      text: textOf(row),
      names: distinct([...several, ...given, ...alternative, ...task.knownKinds()]),
      remarks: new Map([
        ...alternative.map((name) => [name, "missing?"]),
        ...given.map((name) => [name, alternative.includes(name) ? "given" : "given, wrong?"]),
      ]),
      several,
      noun: "tag",
      choose: (names) => decide(tagLabel(names)),
    });
  },
};
