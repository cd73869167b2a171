// The review queue. It shows neither score nor flag, so that each row is judged by its text.

// A refit may change a row's alternative. Each row keeps the choices that it was first shown with, also after an undo.
const shownChoices = new Map();
let shownRow;

/** The buttons keep their size, so a label that one cuts short is spelt out under the text. */
function spellOutLongLabels() {
  const lines = [...byId("choices").children].flatMap((button) => {
    const name = button.querySelector("strong");
    if (name.scrollHeight <= name.clientHeight + 2) return [];
    const verb = element("span", { class: "muted" }, `${button.querySelector("span").textContent}: `);
    return [element("li", {}, verb, name.textContent)];
  });
  byId("card-labels").replaceChildren(...lines);
}

function renderChoice(id, verb, label) {
  byId(id).disabled = label === null;
  byId(id).querySelector("span").textContent = verb;
  byId(id)
    .querySelector("strong")
    .replaceChildren(...breakable(describe(label, shownRow)));
}

/** What the card asks of the reviewer, and what its two buttons are called. */
function wordingFor(row) {
  if (isComparison) {
    const question = data.kinds.length > 2 ? "Which class is right? It may be neither." : "Which class is right?";
    return { question, verbs: ["One model", "The other"] };
  }
  if (givenLabel(row) === null) return { question: task.openQuestion, verbs: ["Keep the label", "Accept the guess"] };
  return { question: task.question, verbs: ["Keep the label", "Accept the alternative"] };
}

function renderCard(row) {
  if (!shownChoices.has(row)) shownChoices.set(row, choicesOf(row));
  const [first, second] = shownChoices.get(row);
  const { question, verbs } = wordingFor(row);
  byId("card-row").textContent = rowName(row);
  byId("card-question").textContent = question;
  byId("card-copies").replaceChildren(
    ...copiesNotice(
      row,
      inQueue(() => dropWithCopies(row)),
    ),
  );
  byId("card-text").replaceChildren(...task.renderRow(row));
  byId("card-votes").replaceChildren(...(isComparison ? [] : renderVotes(row)));
  renderChoice("keep", verbs[0], first);
  renderChoice("accept", verbs[1], second);
  spellOutLongLabels();
  scrollCard();
}

function renderQueue() {
  const rowBefore = shownRow;
  shownRow = decisions.currentRow;
  const isFinished = shownRow === undefined;
  renderProgress();
  for (const id of ["card", "choices", "class-keys"]) byId(id).hidden = isFinished;
  for (const id of ["choose", "junk", "skip"]) byId(id).disabled = isFinished;
  byId("undo").disabled = !decisions.lastRows.length;
  byId("queue-done").hidden = !isFinished;
  if (!isFinished && shownRow !== rowBefore) renderCard(shownRow);
}

/** Make a handler of an action in the queue. While a decision is being saved, a key is meant for a row not yet seen. */
function inQueue(action) {
  return async (...values) => {
    if (decisions.isSaving) return;
    await action(...values);
    // After a long text the next one may begin above the window.
    if (isAboveWindow(byId("card"))) bringIntoView(byId("review"));
  };
}

function setUpQueue() {
  const decideAs = (getLabel) => inQueue(() => decideRow(shownRow, getLabel()));
  byId("choose").lastChild.textContent = ` ${task.editCaption}`;
  byId("choices").classList.toggle("one-line", task.hasShortLabels);
  byId("keep").onclick = decideAs(() => shownChoices.get(shownRow)[0]);
  byId("accept").onclick = decideAs(() => shownChoices.get(shownRow)[1]);
  byId("junk").onclick = decideAs(() => JUNK);
  byId("choose").onclick = () => {
    const row = shownRow;
    if (!decisions.isSaving)
      task.edit(
        row,
        inQueue((label) => decideRow(row, label)),
      );
  };
  byId("skip").onclick = inQueue(() => decisions.skip(shownRow));
  byId("undo").onclick = inQueue(() => decisions.undo(decisions.lastRows));
  byId("revisit").onclick = inQueue(() => decisions.unskip());
  for (const [key, label, caption] of task.keyedLabels()) {
    const attributes = { class: "small", "aria-keyshortcuts": key, onclick: decideAs(() => label) };
    byId("class-keys").append(element("button", attributes, element("kbd", {}, key.toUpperCase()), ` ${caption}`));
  }
  addEventListener("resize", spellOutLongLabels);
  decisions.addEventListener("change", (event) => {
    showText("last-action", event.detail);
    renderQueue();
  });
  renderQueue();
}
