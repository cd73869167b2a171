// The audit's results. A "position" is a place in the ranking, and a "row" a place in the user's data.

const NONE = -1;
const data = JSON.parse(byId("data").textContent);
const summary = data.summary;
const rowCount = data.row.length;

const classNames = summary.classes.map((entry) => String(entry.label));
const classIndices = new Map(classNames.map((name, index) => [name, index]));
const classNameOf = (index) => (index === NONE ? "no label" : classNames[index]);

const positionOfRow = new Int32Array(rowCount);
data.row.forEach((row, position) => (positionOfRow[row] = position));

const texts = new Array(rowCount);

function textAt(position) {
  if (texts[position] === undefined) {
    let chunk = 0;
    let start = 0;
    while (start + data.chunkSizes[chunk] <= position) start += data.chunkSizes[chunk++];
    const block = byId(`texts-${chunk}`);
    JSON.parse(block.textContent).forEach((text, offset) => (texts[start + offset] = text));
    block.remove();
  }
  return texts[position];
}
