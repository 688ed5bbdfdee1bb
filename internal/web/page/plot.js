import { byId, perSecond } from "./view.js";

const windowMs = 60000;
let previous = null;
let points = [];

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
  const top = roundUp(Math.max(10, ...points.map(({ rate }) => rate * 1.05)));
  const short = (value) => value.toLocaleString("en-US", { notation: "compact" });
  byId("plot-top").textContent = short(top);
  byId("plot-middle").textContent = short(top / 2);
  const x = ({ atMs }) => (atMs - nowMs + windowMs) / 1000;
  const line = points.map((point) => `${x(point)} ${100 - (100 * point.rate) / top}`).join("L");
  byId("plot-line").setAttribute("d", line && `M${line}`);
  byId("plot-area").setAttribute("d", line && `M${line}V100H${x(points[0])}Z`);
}

// plot adds an overview to the plot, and returns the rate of each member by its ID.
export function plot(overview) {
  const [before, nowMs] = [previous, overview.elapsedMs];
  previous = overview;
  let rates = new Map();
  if (before?.name === overview.name && before.elapsedMs < nowMs && nowMs - before.elapsedMs < windowMs) {
    rates = memberRates(before, overview);
    const rate = [...rates.values()].reduce((a, b) => a + b, 0);
    points = [...points.filter(({ atMs }) => atMs >= nowMs - windowMs), { atMs: nowMs, rate }];
  } else {
    points = []; // another process answers, with another clock
  }
  byId("rate").textContent = points.length ? perSecond(points.at(-1).rate) : "–";
  draw(nowMs);
  return rates;
}
