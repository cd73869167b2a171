// The answer to "May I stop?", and a plot of the figure behind it against the number of reviews.
// A point is {reviews, value, low, high}. page_data/stopping.py writes the answer and the latest point.

const PLOT = { height: 170, left: 46, right: 14, top: 10, bottom: 24 };
const TICK_STEPS = [1, 2, 5];
const MOST_TICKS = 4;

/** Round values that cover a range, a step apart that is at least `least`. */
function ticksFor(low, high, least) {
  const wanted = Math.max((high - low) / MOST_TICKS, least);
  const magnitude = 10 ** Math.floor(Math.log10(wanted));
  const step = magnitude * (TICK_STEPS.find((factor) => factor * magnitude >= wanted) ?? 10);
  const last = Math.ceil(high / step);
  const first = Math.min(Math.floor(low / step), last - 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

/** A function that takes the range of some ticks to a range of pixels. */
function scaleOf(ticks, from, to) {
  return (value) => from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
}

function formatTick(percent) {
  if (!isComparison) return `${percent}%`;
  return percent > 0 ? `+${percent}` : String(percent);
}

function plotNodes(points, forecast, width) {
  const last = points.at(-1);
  const ahead = { reviews: last.reviews + (forecast?.reviews ?? 0), value: last.value + (forecast?.gain ?? 0) };
  // In a comparison, the question is on which side of zero the interval lies.
  const shares = [...points.flatMap(({ low, high }) => [low, high]), isComparison ? 0 : Math.min(ahead.value, 1)];
  const percentTicks = ticksFor(100 * Math.min(...shares), 100 * Math.max(...shares), 1);
  const reviewTicks = ticksFor(0, Math.max(ahead.reviews, 1), 1);
  const x = scaleOf(reviewTicks, PLOT.left, width - PLOT.right);
  const y = scaleOf(percentTicks, PLOT.height - PLOT.bottom, PLOT.top);
  const path = (some, key) => some.map((point) => `${x(point.reviews)},${y(100 * Math.min(point[key], 1))}`).join(" ");

  const gridLine = (tick) => {
    const style = isComparison && tick === 0 ? "zero" : "grid";
    return svgElement("line", { class: style, x1: PLOT.left, x2: width - PLOT.right, y1: y(tick), y2: y(tick) });
  };
  const percentLabel = (tick) => svgElement("text", { class: "y", x: PLOT.left - 6, y: y(tick) }, formatTick(tick));
  const reviewLabel = (tick) => svgElement("text", { class: "x", x: x(tick), y: PLOT.height - 6 }, formatCount(tick));
  return [
    ...percentTicks.map(gridLine),
    ...percentTicks.map(percentLabel),
    ...reviewTicks.map(reviewLabel),
    svgElement("polygon", { class: "band", points: `${path(points, "high")} ${path(points.toReversed(), "low")}` }),
    svgElement("polyline", { class: "interval", points: `${path([last], "high")} ${path([last], "low")}` }),
    svgElement("polyline", { class: "forecast", points: path([last, ahead], "value") }),
    svgElement("polyline", { class: "course", points: path(points, "value") }),
    svgElement("circle", { cx: x(last.reviews), cy: y(100 * last.value), r: 4 }),
  ];
}

function plotCaption() {
  const ending = "by the number of reviews. The band is the 95% interval";
  if (!isComparison) return `Labels that are right once cleaned, ${ending}; the dashes are a forecast.`;
  const [first, second] = findings.summary.models.map(({ column }) => column);
  return `Accuracy of “${second}” minus that of “${first}”, in points, ${ending}.`;
}

function renderStopping() {
  const { answer, notes, point, forecast } = findings.stopping;
  // On report.html, "Not yet" would stay however many rows were reviewed there.
  byId("stopping").hidden = !findings.history && !point;
  byId("stop-answer").textContent = answer;
  showList("stop-notes", notes);
  // Only the server keeps the earlier points, and without a latest one they would mislead.
  const points = point ? (findings.history ?? []) : [];
  byId("stop-figure").hidden = !points.length;
  if (!points.length) return;
  const width = byId("stop-figure").clientWidth;
  byId("stop-plot").setAttribute("viewBox", `0 0 ${width} ${PLOT.height}`);
  byId("stop-plot").replaceChildren(...plotNodes(points, forecast, width));
  byId("stop-caption").textContent = plotCaption();
}

function setUpStopping() {
  addEventListener("resize", renderStopping);
}
