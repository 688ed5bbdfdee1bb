import { overdueMs } from "./feed.js";
import { byId, setText } from "./view.js";
import { perSecond } from "./words.js";

const windowMs = 60000;
let previous = null;
// Each run is the points of a time in which the page has kept watch. Nothing is drawn between two runs.
let runs = [];
let interrupted = true;

// memberRates compares each member with its own last count, so that one which
// restarts or comes back makes no spike.
function memberRates(before, now) {
  const rates = new Map();
  const seconds = (now.elapsedMs - before.elapsedMs) / 1000;
  for (const member of now.members) {
    const old = before.members.find(({ id }) => id === member.id);
    if (!old || old.role === "unreachable" || member.role === "unreachable") continue;
    const issued = BigInt(member.issued) - BigInt(old.issued);
    if (issued >= 0n) rates.set(member.id, Number(issued) / seconds);
  }
  return rates;
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= value);
}

function draw(nowMs) {
  const top = roundUp(Math.max(10, ...runs.flat().map(({ rate }) => rate * 1.05)));
  const short = (value) => value.toLocaleString("en-US", { notation: "compact" });
  setText("plot-top", short(top));
  setText("plot-middle", short(top / 2));
  const x = ({ atMs }) => (atMs - nowMs + windowMs) / 1000;
  const line = (run) => `M${run.map((point) => `${x(point)} ${100 - (100 * point.rate) / top}`).join("L")}`;
  byId("plot-line").setAttribute("d", runs.map(line).join(""));
  byId("plot-area").setAttribute("d", runs.map((run) => `${line(run)}V100H${x(run[0])}Z`).join(""));
}

// interruptPlot leaves a gap up to the next overview.
export function interruptPlot() {
  interrupted = true;
  setText("rate", "–");
}

// plot adds an overview to the plot, and returns the rate of each member by its ID.
export function plot(overview) {
  const [before, nowMs] = [previous, overview.elapsedMs];
  if (before?.name !== overview.name || nowMs < before.elapsedMs) runs = []; // another process answers, with another clock
  const joins = !interrupted && before.name === overview.name && before.elapsedMs < nowMs && nowMs - before.elapsedMs < overdueMs;
  const rates = joins ? memberRates(before, overview) : new Map();
  const rate = [...rates.values()].reduce((a, b) => a + b, 0);
  if (joins) {
    if (runs.at(-1)?.at(-1).atMs !== before.elapsedMs) runs.push([]);
    runs.at(-1).push({ atMs: nowMs, rate });
  }
  runs = runs.map((run) => run.filter(({ atMs }) => atMs >= nowMs - windowMs)).filter((run) => run.length > 0);
  [previous, interrupted] = [overview, false];
  setText("rate", joins ? perSecond(rate) : "–");
  draw(nowMs);
  return rates;
}
