// Building elements. Strings only ever become text nodes, so markup in the data stays text.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

function svgElement(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Give an element a text, and hide it if there is none. An unchanged text is left, so it is not read out again. */
function showText(id, text) {
  const node = byId(id);
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
  node.hidden = !text;
}

const showList = (id, lines) => byId(id).replaceChildren(...lines.map((line) => element("li", {}, line)));

const numberFormat = new Intl.NumberFormat("en");
const formatCount = (count) => numberFormat.format(count);
const plural = (noun) => `${noun.replace(/y$/, "ie")}s`;
const countOf = (count, noun) => `${formatCount(count)} ${count === 1 ? noun : plural(noun)}`;
const formatPercent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const distinct = (values) => [...new Set(values)];

// This lets a long class name wrap after its underscores.
const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

const linkButton = (caption, onclick) => element("button", { class: "link", onclick }, ...breakable(caption));

function meter(share, caption) {
  const bar = element("span", { class: "bar-fill", style: `--share: ${share}`, "aria-hidden": "true" });
  return element("span", { class: "meter" }, bar, caption);
}

/** Scroll to a part of the page, and take the keyboard there too. */
function goTo(section) {
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

/** Wait until the browser has had a turn, so that long work does not hold up a key. */
function letKeysIn() {
  // A timer would do, but a tab in the background gets only one a second.
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
}

async function copyCommand({ target }) {
  const command = byId(target.dataset.copies);
  try {
    await navigator.clipboard.writeText(command.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command);
    target.textContent = "Selected";
  }
}
