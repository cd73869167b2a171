// What the tasks share whose label is a list. In a reviewed file it stands as JSON.

/**
 * The common members of `task`.
 *
 * `marksOf(label, row)` gives what a label says, as a list of {place, kind, name}, and `kindsIn(label)` only the kinds.
 * `nothing` describes an empty list, and a longer description than `longest` is cut.
 */
const listTask = ({ marksOf, kindsIn, nothing, longest = Infinity }) => ({
  extraKinds: [null],
  keyedLabels: () => [],
  hasShortLabels: false,

  /** The given label in full, and any other by how it differs. */
  describe(label, row) {
    if (label === null) return "no label";
    const [before, after] = [givenLabel(row), label].map((each) => (each === null ? [] : marksOf(each, row)));
    const only = (marks, others) =>
      marks.filter((mark) => !others.some(({ place, kind }) => place === mark.place && kind === mark.kind));
    const changes = [
      ...only(before, after).map(({ name }) => `−\u00a0${name}`),
      ...only(after, before).map(({ name }) => `+\u00a0${name}`),
    ];
    return changes.join(", ") || shorten(after.map(({ name }) => name).join(", "), longest) || nothing;
  },

  pairs(row) {
    const kindsByPlace = (label) =>
      new Map(label === null ? [] : marksOf(label).map(({ place, kind }) => [place, kind]));
    const sides = [givenLabel(row), likelierLabel(row)].map(kindsByPlace);
    const places = distinct(sides.flatMap((side) => [...side.keys()]));
    return places.map((place) => sides.map((side) => kindOf(side.get(place) ?? null)));
  },

  /** The audit's tags or types, and those that the reviewer has added since. */
  knownKinds: () => distinct([...findings.kinds, ...decisions.labels.flatMap(kindsIn)]),
});
