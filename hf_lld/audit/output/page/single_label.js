// What is particular to one class a text. To the rest of the page a label is the string that stands in a reviewed
// file, or null, so another kind of label needs only another `task` with these members.

const MAX_NUMBERED_CLASSES = 9;
const SHORT_NAME_LENGTH = 15;
const NUMBER_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

/** The digit that a name stands for, as "five stars" and "level_5" do for 5, if it names just one number. */
function digitIn(name) {
  const parts = name.toLowerCase().match(/(?:^[-−])?\d+(?:\.\d+)?|\p{L}+/gu) ?? [];
  const asDigits = parts.map((part) => (NUMBER_WORDS.includes(part) ? NUMBER_WORDS.indexOf(part) : Number(part)));
  const numbers = asDigits.filter((number) => !Number.isNaN(number));
  const isOneDigit = numbers.length === 1 && numbers[0] in NUMBER_WORDS && !name.startsWith("−");
  return isOneDigit ? String(numbers[0]) : undefined;
}

/** Give each class a digit key, as [key, name]. A digit that a name stands for never means another class. */
function digitKeys(names) {
  const digits = names.map((name) => digitIn(titleOf(name)));
  const free = [..."1234567890"].filter((digit) => !digits.includes(digit));
  const keyed = names.map((name, index) => {
    const isItsOwn = digits[index] !== undefined && digits.indexOf(digits[index]) === index;
    return [isItsOwn ? digits[index] : free.shift(), name];
  });
  return keyed.sort(([first], [second]) => first - second);
}

const task = {
  /** A label from the names that the audit has for it. */
  labelOfNames: (name) => name,

  /** A row's label in words. */
  describe: (label) => titleOf(label) ?? "no label",
  /** Whether every label fits on one line of a button. */
  hasShortLabels: data.classes.every((name) => titleOf(name).length <= SHORT_NAME_LENGTH),

  /** What the audit makes of a row, as [given, likelier] indexes of `kinds`. */
  pairs: (row) => [[givenLabel(row), likelierLabel(row)].map((name) => indexOfKind.get(name) ?? NONE)],
  /** The `kinds` that are no class. */
  extraKinds: [],

  /** Whether a label for a row can be written for a copy of it too. It is called with all three. */
  fitsCopy: () => true,

  /** The nodes that show a row in the queue, and in the list. */
  renderRow: (row) => renderTexts(row),
  renderListed: (row) => rowText(textOf(row)),

  /** What the queue asks about a row with a label, and about one without. */
  question: "Is the label right?",
  openQuestion: "Which class is right?",
  editCaption: "Other class…",
  hasPlot: true,
  /** What the tables count, and what they call their lines. */
  countedAs: "row",
  kindsName: "classes",

  /** Let the reviewer make any label, and pass it to `decide`. */
  edit(row, decide) {
    const labelOfTitle = new Map([...findings.kinds, ...decisions.labels].map((name) => [titleOf(name), name]));
    const remarks = new Map();
    if (!isComparison) {
      remarks.set(titleOf(alternativeLabel(row)), "alternative");
      remarks.set(titleOf(givenLabel(row)), "given");
    }
    const choose = (title) => decide(labelOfTitle.get(title) ?? title);
    pickClass({
      title: `The class of row ${row}`,
      text: textOf(row),
      names: [...labelOfTitle.keys()],
      remarks,
      choose,
    });
  },

  /**
   * The labels that have a key of their own, as [key, label, caption]. A class that a review added gets none, so that
   * no key changes its meaning from one round to the next.
   */
  keyedLabels() {
    if (data.ownKinds.length > MAX_NUMBERED_CLASSES) return [];
    return digitKeys(data.ownKinds).map(([key, name]) => [key, name, titleOf(name)]);
  },
};
