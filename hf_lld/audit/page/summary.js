// The findings on the data set as a whole: figures, notes, classes, confused pairs and conflicting duplicates.

const DUPLICATES_AT_A_TIME = 10;
const MAX_PAIRS = 200;

function figure(name, value, detail) {
  const parts = [element("dt", {}, name), element("dd", { class: "value" }, value)];
  return element("div", { class: "panel" }, ...parts, element("dd", { class: "muted" }, detail));
}

function noiseFigure() {
  const { estimated_noise_rate: rate, noise_rate_interval: interval } = summary;
  if (interval) {
    return figure("Wrong labels", `about ${formatPercent(rate)}`, `likely ${interval.map(formatPercent).join(" to ")}`);
  }
  // A floor of zero says nothing, and "0%" would read as a clean bill of health.
  if (rate < 0.005) return figure("Wrong labels", "unknown", "review rows to count them");
  return figure("Random-looking errors", `about ${formatPercent(rate)}`, "a floor: more labels may be wrong");
}

function renderFigures() {
  const unlabelled = summary.unlabelled_rows ? `, ${formatCount(summary.unlabelled_rows)} without a label` : "";
  const flaggedShare = formatPercent(summary.flagged_rows / Math.max(summary.labelled_rows, 1));
  byId("source").textContent = summary.source ?? "";
  byId("figures").append(
    noiseFigure(),
    figure("Flagged", formatCount(summary.flagged_rows), `${flaggedShare} of the labelled rows`),
    figure("Rows", formatCount(summary.rows), `in ${formatCount(classNames.length)} classes${unlabelled}`),
    figure("Reviewed before", formatCount(summary.reviewed_rows), "rows that this audit trusted"),
  );
  byId("notes").append(...summary.notes.map((note) => element("li", {}, note)));
  byId("notes").hidden = !summary.notes.length;
  if (summary.encoder) document.querySelector("footer span").prepend(`Encoder: ${summary.encoder}. `);
}

const filterLink = (caption, filters) =>
  element("button", { class: "link", onclick: () => showSuspects(filters) }, caption);
const numberCell = (count) => element("td", { class: "number" }, formatCount(count));

function renderClasses() {
  byId("class-rate-title").textContent = summary.noise_rate_interval ? "Wrong labels" : "Random-looking errors";
  const noisiestFirst = [...summary.classes.entries()].sort(
    ([, first], [, second]) => second.estimated_noise_rate - first.estimated_noise_rate,
  );
  for (const [index, { rows, flagged_rows: flagged, estimated_noise_rate: rate }] of noisiestFirst) {
    const name = element("td", {}, filterLink(classNames[index], { given: index }));
    const noise = element("td", {}, rate === null ? "–" : meter(rate, formatPercent(rate)));
    byId("class-rows").append(element("tr", {}, name, numberCell(rows), numberCell(flagged), noise));
  }
}

function renderPairs() {
  for (const pair of summary.confused_pairs.slice(0, MAX_PAIRS)) {
    const [given, suggested] = [pair.label, pair.suggested_label].map((label) => classIndices.get(String(label)));
    const link = filterLink(`${pair.label} → ${pair.suggested_label}`, { given, suggested });
    byId("pair-rows").append(element("tr", {}, element("td", {}, link), numberCell(pair.rows)));
  }
  byId("no-pairs").hidden = summary.confused_pairs.length > 0;
}

function duplicateGroup({ text, rows, labels }) {
  const chips = Object.entries(labels).map(([label, count]) => element("span", { class: "chip" }, `${label} × ${count}`));
  const link = filterLink(`List ${countOf(rows.length, "row")}`, { search: rows.map((row) => `#${row}`).join(" ") });
  const body = element("div", { class: "row-text", dir: "auto" }, shorten(text, EXCERPT_LENGTH));
  return element("li", {}, body, element("div", { class: "actions" }, ...chips, link));
}

function renderMoreDuplicates() {
  const [groups, list] = [summary.conflicting_duplicates, byId("duplicate-groups")];
  const shown = list.childElementCount;
  list.append(...groups.slice(shown, shown + DUPLICATES_AT_A_TIME).map(duplicateGroup));
  byId("duplicate-count").textContent = groups.length ? countOf(groups.length, "text") : "None found";
  byId("more-duplicates").parentElement.hidden = list.childElementCount === groups.length;
}

function setUpSummary() {
  renderFigures();
  renderClasses();
  renderPairs();
  renderMoreDuplicates();
  byId("more-duplicates").onclick = renderMoreDuplicates;
}
