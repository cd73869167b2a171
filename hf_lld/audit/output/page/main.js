// Starting the page. report.py joins all the scripts into one module, with this one last.
//
// A new section of an audit is a script in its list there, a panel in report.html and a call in summary.js. It lists
// its rows through `subsets` (filters.js), and adds to the line under each text through `rowFacts` (suspects.js).

/** Draw all that depends on the findings. The live page does so after each refit, with a `pause` for keys. */
async function renderFindings(pause) {
  for (const render of [renderHeadline, renderProgress, renderStopping, ...sectionRenderers]) {
    render();
    await pause();
  }
}

function renderHeadline() {
  byId("headline").textContent = findings.summary.headline;
  showList("notes", findings.notes);
}

function renderSource() {
  const source = data.source ?? "";
  byId("source").textContent = source.split(/[\\/]/).slice(-2).join("/");
  byId("source").title = source;
}

await loadPage();
byId("loading").remove();
document.querySelector("main").hidden = false;
renderSource();
setUpControls();
setUpSections();
setUpQueue();
setUpStopping();
// No key can be waiting yet, and the page should not be seen half drawn.
await renderFindings(() => {});
setUpSaving();
for (const button of document.querySelectorAll("[data-copies]")) button.onclick = copyCommand;
