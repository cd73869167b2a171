// The ranked list, with its filters. Only one page of it is ever in the document.

const PAGE_SIZE = 25;
const EXCERPT_LENGTH = 280;
const SEARCH_DELAY_MS = 150;
const SHOWN = {
  flagged: (position) => data.flagged[position],
  all: () => true,
  open: (position) => decisions.classAt(position) === NONE,
  reviewed: (position) => decisions.classAt(position) !== NONE,
  unlabelled: (position) => data.given[position] === NONE,
};
const listing = { positions: [], page: 0, pattern: null };

function applyFilters() {
  const query = byId("search").value.trim();
  const wantedRows = /^(#\d+\s*)+$/.test(query) ? new Set(query.match(/\d+/g).map(Number)) : null;
  const searchesText = query && !(wantedRows?.size > 1);
  const pattern = searchesText ? new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu") : null;
  const isShown = SHOWN[byId("show").value];
  const [given, suggested] = [byId("given-filter").selectedIndex - 1, byId("suggested-filter").selectedIndex - 1];
  const positions = [];
  for (let position = 0; position < rowCount; position++) {
    const matches =
      (given === NONE || data.given[position] === given) &&
      (suggested === NONE || data.suggested[position] === suggested) &&
      isShown(position) &&
      (!query || pattern?.test(textAt(position)));
    if (matches || wantedRows?.has(data.row[position])) positions.push(position);
  }
  Object.assign(listing, { positions, pattern, page: 0 });
  renderSuspects();
}

function setFilters({ given = NONE, suggested = NONE, search = "" } = {}) {
  byId("search").value = search;
  byId("show").value = "all";
  byId("given-filter").selectedIndex = given + 1;
  byId("suggested-filter").selectedIndex = suggested + 1;
  applyFilters();
}

function showSuspects(filters) {
  setFilters(filters);
  byId("suspects").focus({ preventScroll: true });
  byId("suspects").scrollIntoView();
}

function textCell(text) {
  const match = listing.pattern?.exec(text);
  const isLong = text.length > EXCERPT_LENGTH;
  const start = isLong && match ? Math.max(0, match.index - EXCERPT_LENGTH / 2) : 0;
  const excerpt = (start ? "…" : "") + shorten(text.slice(start), EXCERPT_LENGTH);
  const hit = listing.pattern?.exec(excerpt);
  const parts = hit
    ? [excerpt.slice(0, hit.index), element("mark", {}, hit[0]), excerpt.slice(hit.index + hit[0].length)]
    : [excerpt];
  const body = element("div", { class: "row-text", dir: "auto" }, ...parts);
  const expand = (event) => {
    body.textContent = text;
    body.tabIndex = 0;
    body.focus();
    event.currentTarget.remove();
  };
  return element("td", {}, body, isLong ? element("button", { class: "link", onclick: expand }, "Show all") : "");
}

function reviewButtons(position) {
  const [given, suggested] = [data.given[position], data.suggested[position]];
  const button = (caption, onclick, disabled = false) =>
    element("button", { class: "small", "aria-label": `${caption}, row ${data.row[position]}`, disabled, onclick }, caption);
  return element(
    "div",
    { class: "row-actions" },
    button("Keep", () => decisions.decide(position, given), given === NONE),
    button("Accept", () => decisions.decide(position, suggested), suggested === NONE || suggested === given),
    button("Other…", () => pickClass(position)),
  );
}

function suspectRow(position) {
  const [given, suggested] = [data.given[position], data.suggested[position]];
  const chip = (index, style) => element("span", { class: `chip ${style}` }, ...breakable(classNameOf(index)));
  const score = data.scorePercent[position] / 100;
  const flag = data.flagged[position] ? element("span", { class: "flag" }, "flagged") : "";
  return element(
    "tr",
    {},
    element("td", { class: "number muted" }, data.row[position]),
    textCell(textAt(position)),
    element("td", {}, chip(given, given === NONE ? "absent" : "")),
    element("td", {}, chip(suggested, suggested === given ? "" : "suggestion")),
    element("td", {}, given === NONE ? "–" : meter(score, score.toFixed(2)), flag),
    element("td", {}, reviewButtons(position), element("div", { class: "verdict" })),
  );
}

// Rows stay where they are after a decision, so that the focus and the reader's place are kept.
function renderVerdicts() {
  document.querySelectorAll("#suspect-rows .verdict").forEach((verdict, offset) => {
    const position = listing.positions[listing.page * PAGE_SIZE + offset];
    const chosen = decisions.classAt(position);
    const when = chosen === data.reviewed[position] ? " (earlier review)" : "";
    verdict.textContent = chosen === NONE ? "" : `✓ ${classNames[chosen]}${when}`;
  });
}

function renderSuspects() {
  const { positions, page } = listing;
  const pageCount = Math.max(1, Math.ceil(positions.length / PAGE_SIZE));
  byId("suspect-rows").replaceChildren(...positions.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(suspectRow));
  byId("match-count").textContent = `${formatCount(positions.length)} of ${countOf(rowCount, "row")}, most suspect first`;
  byId("no-matches").hidden = positions.length > 0;
  byId("page-number").textContent = `Page ${formatCount(page + 1)} of ${formatCount(pageCount)}`;
  byId("previous-page").disabled = page === 0;
  byId("next-page").disabled = page === pageCount - 1;
  renderVerdicts();
}

function turnPage(step) {
  listing.page += step;
  renderSuspects();
  byId("suspects").scrollIntoView();
}

function setUpSuspects() {
  for (const select of [byId("given-filter"), byId("suggested-filter")]) {
    select.append(...["Any class", ...classNames].map((name) => new Option(name)));
    select.onchange = applyFilters;
  }
  const hasFlags = data.flagged.includes(1);
  byId("nothing-flagged").hidden = hasFlags;
  byId("show").value = hasFlags ? "flagged" : "all";
  byId("show").onchange = applyFilters;
  let pendingSearch;
  byId("search").oninput = () => {
    clearTimeout(pendingSearch);
    pendingSearch = setTimeout(applyFilters, SEARCH_DELAY_MS);
  };
  byId("clear-filters").onclick = () => setFilters();
  byId("previous-page").onclick = () => turnPage(-1);
  byId("next-page").onclick = () => turnPage(1);
  decisions.addEventListener("change", renderVerdicts);
  applyFilters();
}
