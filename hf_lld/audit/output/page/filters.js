// Which rows the list shows. The filters are kept in the browser's history, so Back and a reload restore them.

const SEARCH_DELAY_MS = 150;
const NO_FILTERS = { search: "", show: "all", given: NONE, suggested: NONE, subset: null };
// Lists that a section opens with `showSubset(name, key)`. Each is a function from the key to {caption, has(row)},
// and perhaps `remark(row)`, which is shown under each text.
const subsets = {};
let currentSubset = null;
const SHOWN = {
  all: () => true,
  flagged: (row) => findings.rows.flagged[row],
  disputed: (row) => findings.rows.disputed[row],
  open: (row) => decisions.labelOf(row) === null,
  reviewed: (row) => decisions.labelOf(row) !== null,
  changed: (row) => ![null, JUNK, givenLabel(row)].includes(decisions.labelOf(row)),
  junk: (row) => decisions.labelOf(row) === JUNK,
  unlabelled: (row) => givenLabel(row) === null,
};

/** A test of rows, and a pattern of what to mark. All words must occur, in any order; quotes keep a phrase whole. */
function parseSearch(query) {
  if (/^(#\d+\s*){2,}$/.test(query)) {
    const rows = new Set(query.match(/\d+/g).map(Number));
    return { finds: (row) => rows.has(row) };
  }
  const terms = [...query.matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([word, phrase]) =>
    (phrase ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"),
  );
  if (!terms.length) return { finds: () => true };
  const patterns = terms.map((term) => new RegExp(term, "iu"));
  const wantedRow = /^#\d+$/.test(query) ? Number(query.slice(1)) : NONE;
  const hasAll = (text) => patterns.every((pattern) => pattern.test(text));
  return {
    finds: (row) => row === wantedRow || idOf(row) === query || hasAll(textOf(row)),
    marked: new RegExp(`(${terms.join("|")})`, "iu"),
  };
}

function readFilters() {
  const [given, suggested] = ["given-filter", "suggested-filter"].map((id) => byId(id).selectedIndex - 1);
  return { search: byId("search").value, show: byId("show").value, given, suggested, subset: currentSubset };
}

const isFiltered = () => Object.entries(readFilters()).some(([name, value]) => value !== NO_FILTERS[name]);

function rankedMatches(finds) {
  // Reading the texts in the data's order is several times as fast as in the ranking's.
  const isFound = new Uint8Array(rowCount).map((_, row) => finds(row));
  return findings.rows.ranking.filter((row) => isFound[row]);
}

function applyFilters() {
  const filters = readFilters();
  const { search, show, given, suggested } = filters;
  const { finds, marked } = parseSearch(search.trim());
  const found = search.trim() ? rankedMatches(finds) : findings.rows.ranking;
  const fits = (pair) => [NONE, pair[0]].includes(given) && [NONE, pair[1]].includes(suggested);
  const anyClass = given === NONE && suggested === NONE;
  const { caption, remark, has = () => true } = currentSubset ? subsets[currentSubset.name](currentSubset.key) : {};
  const passes = (row) => (anyClass || task.pairs(row).some(fits)) && SHOWN[show](row) && has(row);
  const rows = isFiltered() ? found.filter(passes) : found;
  byId("subset").hidden = !currentSubset;
  byId("subset-caption").textContent = caption ?? "";
  const hiddenHits = search.trim() ? found.length - rows.length : 0;
  byId("more-matches").hidden = !hiddenHits;
  byId("more-matches").textContent = `Show ${countOf(hiddenHits, "matching row")} that the filters hide`;
  byId("no-matches").hidden = rows.length + hiddenHits > 0;
  history.replaceState({ fingerprint: data.fingerprint, filters }, "");
  listRows(rows, marked, remark);
}

function setFilters(filters) {
  const { search, show, given, suggested, subset } = { ...NO_FILTERS, ...filters };
  currentSubset = subset;
  byId("search").value = search;
  byId("show").value = show;
  byId("given-filter").selectedIndex = given + 1;
  byId("suggested-filter").selectedIndex = suggested + 1;
  applyFilters();
}

function restoreFilters() {
  // A link within the page makes an entry that has no filters yet.
  const isOurs = history.state?.fingerprint === data.fingerprint;
  setFilters(isOurs ? history.state.filters : readFilters());
}

function showSuspects(filters) {
  history.pushState(null, "");
  setFilters(filters);
  goTo(byId("suspects"));
}

const showSubset = (name, key) => showSuspects({ subset: { name, key } });
const showRows = (rows) => showSuspects({ search: rows.map((row) => `#${row}`).join(" ") });

/** Add an option for each class that the two menus lack. */
function renderFilterOptions() {
  const titles = ["Any class", ...kinds.map((_, index) => kindTitle(index))];
  for (const id of ["given-filter", "suggested-filter"]) {
    byId(id).append(...titles.slice(byId(id).length).map((title) => new Option(title)));
  }
}

function setUpFilters() {
  renderFilterOptions();
  for (const id of ["show", "given-filter", "suggested-filter"]) byId(id).onchange = applyFilters;
  let pendingSearch;
  byId("search").oninput = () => {
    clearTimeout(pendingSearch);
    pendingSearch = setTimeout(applyFilters, SEARCH_DELAY_MS);
  };
  for (const id of ["clear-filters", "leave-subset"]) byId(id).onclick = () => setFilters({});
  byId("sort-again").onclick = applyFilters;
  byId("more-matches").onclick = () => showSuspects({ search: byId("search").value });
  addEventListener("popstate", restoreFilters);
  restoreFilters();
}
