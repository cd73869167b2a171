// The keyboard and the mouse: shortcuts, and the rule that nothing decides on a row that the reviewer has not seen.
// An element of the class "reviewable" shows one row. Its parts of the class "must-see" are needed for a decision.

const READABLE_PIXELS = 120;

/** Where the part of the window starts that the bar does not cover. */
const windowTop = () => Math.max(byId("bar").getBoundingClientRect().bottom, 0);

const isAboveWindow = (node) => !node.hidden && node.getBoundingClientRect().top < windowTop() - 1;

/** Whether enough of a node shows, within the window and any box that scrolls it. */
function isReadable(node) {
  const own = node.getBoundingClientRect();
  const box = (node.closest("#card") ?? node).getBoundingClientRect();
  const top = Math.max(own.top, box.top);
  const bottom = Math.min(own.bottom, box.bottom);
  const shown = Math.min(bottom, innerHeight) - Math.max(top, windowTop());
  return !own.height || (shown > 0 && shown + 1 >= Math.min(bottom - top, READABLE_PIXELS));
}

const isInView = (reviewable) => [...reviewable.querySelectorAll(".must-see")].every(isReadable);

/** On a phone the card scrolls. It starts at its top, unless the first doubted word would then be out of view. */
function scrollCard() {
  const card = byId("card");
  card.scrollTop = 0;
  const word = card.querySelector(".doubted")?.getBoundingClientRect();
  const box = card.getBoundingClientRect();
  if (word && word.bottom + word.height > box.bottom) card.scrollTop = word.top - box.top - box.height / 3;
}

/** In a short window, a heading gives way to the row itself. */
function bringIntoView(reviewable) {
  if (reviewable.contains(byId("card"))) scrollCard();
  reviewable.scrollIntoView();
  if (!isInView(reviewable)) reviewable.querySelector(".desk")?.scrollIntoView();
}

function guardClick(event) {
  // The first click of two may have brought another row, or a dialog, under the pointer.
  const isSecondClick = event.detail > 1 && !event.target.closest(".pager, #editor-words, #editor-widen");
  const reviewable = event.target.closest("button")?.closest(".reviewable");
  const isBlindKey = event.detail === 0 && reviewable && !isInView(reviewable);
  if (isBlindKey) bringIntoView(reviewable);
  if (isSecondClick || isBlindKey) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function guardHeldKey(event) {
  if (!event.repeat || event.key !== "Enter") return;
  event.preventDefault();
  event.stopPropagation();
}

/** With another alphabet, a letter is known by its place on the keyboard. */
const shortcutKey = (event) => (/^[ -~]/.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();

function handleShortcut(event) {
  // The field of a dialog that has just closed keeps the focus until the next frame.
  const isInField = event.target.matches("input:not([type=checkbox]), select") && event.target.checkVisibility();
  const isTyping = isInField || document.querySelector("dialog[open]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !byId("shortcuts").checked) return;
  const focused = event.target.closest(".reviewable");
  const buttons = (focused && isInView(focused) ? focused : byId("review")).querySelectorAll("[aria-keyshortcuts]");
  const key = shortcutKey(event);
  const button = [...buttons].find((node) => node.getAttribute("aria-keyshortcuts") === key);
  if (!button?.checkVisibility()) return;
  event.preventDefault();
  button.click();
}

function setUpControls() {
  addEventListener("click", guardClick, { capture: true });
  addEventListener("keydown", guardHeldKey, { capture: true });
  addEventListener("keydown", handleShortcut);
}
