// How far the review has come, and what would make its reviews worth more.
//
// Only the audit can say which reviews correct other rows, and its notes do. The page counts those that were made in
// the queue's order, and warns before skips can matter.

// The whole queue would daunt, so progress runs to the next of these counts.
const STAGES = [30, 100, 200, 500];

/** Whether a reviewed row came up in the queue, as opposed to being picked by eye. */
function isInTurn({ picked, position }, nextPosition) {
  const drawnWays = isComparison ? ["comparison"] : ["random", "dispute"];
  if (drawnWays.includes(picked)) return position < nextPosition;
  return !isComparison && ["uncertain", "unlabelled"].includes(picked);
}

/** Count the reviews that were made in turn and those picked by eye, the skipped rows, and the rows still open. */
function countReviews() {
  const open = findings.queue.filter(({ row }) => decisions.isOpen(row));
  const nextPosition = open.find(({ picked, position }) => position && picked !== "uncertain")?.position ?? Infinity;
  const reviewed = decisions.reviewedRows.filter((row) => decisions.labelOf(row) !== JUNK);
  const labelled = reviewed.filter((row) => givenLabel(row) !== null);
  const inTurn = labelled.filter((row) => isInTurn(decisions.originOf(row), nextPosition)).length;
  return {
    inTurn,
    byEye: labelled.length - inTurn,
    newlyLabelled: reviewed.length - labelled.length,
    skipped: decisions.skippedRows.length,
    open: open.length,
  };
}

/** Say what the reviews so far lack, and how to mend it. Empty if nothing. */
function reviewAdvice({ inTurn, byEye, skipped }) {
  if (!hasGivenLabels) return "";
  const effect = isComparison ? "count for the rows that you have not seen" : "correct other texts";
  if (inTurn + byEye > 0 && inTurn < data.leastReviews) {
    return `Once you have decided ${data.leastReviews} rows of the queue in order, your reviews also ${effect}.`;
  }
  if (inTurn > 0 && skipped > data.harmlessSkipShare * (inTurn + skipped)) {
    return `With this many skipped rows, your reviews may no longer ${effect}. Go back to some of them.`;
  }
  return byEye ? `${countOf(byEye, "review")} from outside the queue's order will not ${effect}.` : "";
}

function renderProgress() {
  const counts = countReviews();
  const done = hasGivenLabels ? counts.inTurn : counts.newlyLabelled;
  const total = done + counts.skipped + counts.open;
  // A stage that an earlier round reached is behind the reviewer.
  const least = decisions.lastRows.length ? done : done + 1;
  const goal = Math.min(total, ...STAGES.filter((stage) => stage >= least));
  byId("stage-done").hidden = done < goal || done === total;
  byId("progress").max = Math.max(goal, 1);
  byId("progress").value = done;
  const parts = [`${formatCount(done)} of ${formatCount(goal)} ${hasGivenLabels ? "reviewed" : "labelled"}`];
  if (hasGivenLabels && counts.newlyLabelled) parts.push(`${formatCount(counts.newlyLabelled)} newly labelled`);
  byId("progress-text").textContent = parts.join(", ");
  showText("review-advice", reviewAdvice(counts));
  showText("revisit", counts.skipped ? `Go back to ${countOf(counts.skipped, "skipped row")}` : "");
}
