// The review queue. It shows neither score nor flag, which would tell the random rows from the suspects.

const MAX_NUMBERED_CLASSES = 9;
const queue = data.queue.map((row) => positionOfRow[row]);
let currentPosition;

function renderQueue() {
  const skipped = queue.filter((position) => decisions.isSkipped(position)).length;
  const done = queue.filter((position) => decisions.classAt(position) !== NONE).length;
  currentPosition = queue.find((position) => decisions.classAt(position) === NONE && !decisions.isSkipped(position));
  const finished = currentPosition === undefined;

  Object.assign(byId("progress"), { max: Math.max(queue.length, 1), value: done });
  byId("progress-text").textContent =
    `${formatCount(done)} of ${formatCount(queue.length)} reviewed` + (skipped ? `, ${skipped} skipped` : "");
  byId("card").hidden = byId("choose").disabled = byId("skip").disabled = finished;
  byId("undo").disabled = !decisions.canUndo;
  byId("queue-done").hidden = !finished;
  byId("revisit").hidden = !skipped;
  if (finished) {
    byId("queue-done-text").textContent = queue.length
      ? "That is the end of the queue. Export reviewed.csv and audit again with it."
      : "The queue is empty. Rows can still be reviewed in the list of suspects.";
    return;
  }
  const [given, suggested] = [data.given[currentPosition], data.suggested[currentPosition]];
  byId("card-row").textContent = `Row ${data.row[currentPosition]}`;
  byId("card-text").textContent = textAt(currentPosition);
  byId("card-text").scrollTop = 0;
  byId("card-given").textContent = classNameOf(given);
  byId("card-suggested").textContent = classNameOf(suggested);
  byId("keep").disabled = given === NONE;
  byId("accept").disabled = suggested === NONE;
}

function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > document.querySelector(".bar").offsetHeight && top < innerHeight;
}

function handleShortcut(event) {
  const isTyping = event.target.matches("input:not([type=checkbox]), select") || document.querySelector("dialog[open]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !byId("shortcuts").checked) return;
  const buttons = byId("review").querySelectorAll("[aria-keyshortcuts]");
  const button = [...buttons].find((node) => node.getAttribute("aria-keyshortcuts") === event.key.toLowerCase());
  if (!button) return;
  event.preventDefault();
  // A key must not decide on a row that the reviewer cannot see.
  if (button.id === "undo" || isOnScreen(byId("card-text"))) button.click();
  else byId("review").scrollIntoView();
}

function setUpQueue() {
  const decide = (classIndex) => decisions.decide(currentPosition, classIndex);
  byId("keep").onclick = () => decide(data.given[currentPosition]);
  byId("accept").onclick = () => decide(data.suggested[currentPosition]);
  byId("choose").onclick = () => pickClass(currentPosition);
  byId("skip").onclick = () => decisions.skip(currentPosition);
  byId("undo").onclick = () => decisions.undo();
  byId("revisit").onclick = () => {
    const skipped = queue.filter((position) => decisions.isSkipped(position));
    decisions.forget(skipped, "The skipped rows are back in the queue.");
  };
  if (classNames.length <= MAX_NUMBERED_CLASSES) {
    // With classes named 0 and 1, the key 1 must not mean class 0.
    const namedByDigits = classNames.every((name) => /^\d$/.test(name));
    classNames.forEach((name, index) => {
      const key = namedByDigits ? name : index + 1;
      const attributes = { class: "small", "aria-keyshortcuts": key, onclick: () => decide(index) };
      byId("class-keys").append(element("button", attributes, element("kbd", {}, key), ` ${name}`));
    });
  }
  document.addEventListener("keydown", handleShortcut);
  decisions.addEventListener("change", (event) => {
    byId("last-action").textContent = event.detail;
    renderQueue();
  });
  renderQueue();
}
