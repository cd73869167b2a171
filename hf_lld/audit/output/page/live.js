// What is particular to the page of `hf-lld review`: it follows the server's refits, and has the cleaned table written.
// export.js has the same two functions, `loadPage` and `setUpSaving`, for report.html.

const POLL_INTERVAL_MS = 300;
// Small data is refitted several times a second, and drawing each result would slow the keys.
const REST_AFTER_DRAWING_MS = 700;
let shownRefit;
let lastDrawn = 0;

/** Pause long work for any key that is waiting, and for the save that it starts. */
async function giveWay() {
  await letKeysIn();
  await decisions.settled();
}

/** Fetch the latest findings, unless the server has just gone, which the next poll will say. */
async function fetchFindings() {
  try {
    const response = await askServer("findings");
    return await response.text();
  } catch {
    return undefined;
  }
}

/** The findings come in lines, so that no key has to wait for them all to be parsed. */
async function loadFindings(text) {
  const [serverPart, head, ...slices] = text.split("\n");
  const { refit, history } = JSON.parse(serverPart);
  const latest = { ...JSON.parse(head), history };
  for (const slice of slices) {
    await giveWay();
    const [list, entries] = JSON.parse(slice);
    latest.rows[list].push(...entries);
  }
  useFindings(latest);
  shownRefit = refit;
}

async function loadPage() {
  document.body.classList.add("live");
  // Nothing may lie above the queue that a refit changes, or the buttons would move under the pointer.
  document.querySelector("main").prepend(byId("review"));
  const text = await fetchFindings();
  if (!text) {
    byId("loading").textContent = GONE;
    throw new Error(GONE);
  }
  await loadFindings(text);
  await decisions.poll();
}

async function followServer() {
  try {
    const isAnswered = await decisions.poll();
    const isDue = decisions.state.refit !== shownRefit && performance.now() > lastDrawn + REST_AFTER_DRAWING_MS;
    const text = isAnswered && isDue && (await fetchFindings());
    if (text) {
      await loadFindings(text);
      await renderFindings(giveWay);
      lastDrawn = performance.now();
    }
    renderServerState();
  } finally {
    setTimeout(followServer, POLL_INTERVAL_MS);
  }
}

function renderServerState() {
  const { isRefitting, refit, refitProblem, command, cleaned } = decisions.state;
  const isBehind = isRefitting || refit !== shownRefit;
  const freshness = isBehind ? "Updating…" : "Up to date";
  showText("freshness", refitProblem ? "Out of date" : freshness);
  showText("refit-problem", refitProblem && `The figures are out of date. ${refitProblem}`);
  showText("saved-count", `${formatCount(decisions.reviewedRows.length)} saved`);
  showText("finish-command", command);
  showText("cleaned-outcome", cleaned?.outcome);
  byId("cleaned-outdated").hidden = !cleaned?.isOutdated;
}

async function writeCleanedTable() {
  const buttons = document.querySelectorAll(".write-cleaned");
  for (const button of buttons) button.disabled = true;
  showText("cleaned-status", "Writing the table…");
  goTo(byId("finish"));
  try {
    await decisions.settled();
    await askServer("cleaned", { body: { fill: byId("fill").checked } });
    await decisions.poll();
    showText("cleaned-status", "");
  } catch (error) {
    showText("cleaned-status", error instanceof Refusal ? `Not written. ${error.message}` : GONE);
  }
  for (const button of buttons) button.disabled = false;
  renderServerState();
}

function setUpSaving() {
  const hasUnlabelledRows = !isComparison && data.given.includes(null);
  byId("fill").parentElement.hidden = !hasUnlabelledRows;
  byId("fill").checked = !hasGivenLabels;
  byId("reviewed-path").textContent = decisions.state.reviewedFile;
  for (const button of document.querySelectorAll(".write-cleaned")) button.onclick = writeCleanedTable;
  decisions.addEventListener("change", renderServerState);
  renderServerState();
  followServer();
}
