import { keyCell, rateCell, runsOut } from "./counter.js";
import { Feed, get } from "./feed.js";
import { noteRankings } from "./health.js";
import { byId, cell, fill, setText } from "./view.js";
import { year } from "./words.js";

const firstRows = 5;
const horizon = 100 * year;
const columns = { busiest: rateCell, nearest: (counter) => cell(...runsOut(counter)) };
const expanded = { busiest: false, nearest: false };

let overview;
let shown = { busiest: [], nearest: [] };

function draw(name) {
  const [counters, more] = [shown[name], byId(`${name}-more`)];
  fill(name, counters.slice(0, expanded[name] ? Infinity : firstRows).map((counter) => [keyCell(counter), columns[name](counter)]));
  more.hidden = counters.length <= firstRows;
  more.ariaExpanded = expanded[name];
  setText(more.id, expanded[name] ? "Show fewer" : "Show more");
}

function show({ busiest = [], nearest = [], unknown, incomplete }) {
  shown = { busiest, nearest: nearest.filter(({ secondsLeft, nearlySpent }) => nearlySpent || secondsLeft < horizon), incomplete };
  Object.keys(columns).forEach(draw);
  const caveat = unknown ?? (incomplete ? "The leader is still checking the counters, so some may be missing." : null);
  setText("busiest-note", caveat ?? (busiest.length > 0 ? "" : "No counter is in use."));
  setText("nearest-note", caveat ?? (shown.nearest.length > 0 ? "" : "No counter is nearly spent, and none runs out within 100 years at its present rate."));
  return busiest.length + nearest.length > 0;
}

async function load() {
  const { leader, term } = overview;
  if (!leader) return { unknown: "Only a leader knows this.", incomplete: true };
  return get("rankings").then((rankings) => ({ ...rankings, term }), (error) => Promise.reject(Object.assign(error, { term })));
}

const feed = new Feed({
  panels: document.querySelectorAll(".ranking"),
  load,
  show(rankings) {
    noteRankings({ nearest: rankings.nearest ?? [], held: rankings.held, incomplete: rankings.incomplete, term: rankings.term });
    return show(rankings);
  },
  fail(error) {
    noteRankings({ nearest: [], incomplete: true, error });
    show({ unknown: error.message });
  },
});

export function refreshRankings(latest) {
  const lostLeader = overview?.leader && !latest.leader;
  overview = latest;
  if (lostLeader) feed.reload(); // a load that is under way would only wait in vain
  else feed.refresh(shown.incomplete ? { ...latest, lastChange: latest.nowMs } : latest); // incomplete lists change by themselves
}

for (const name of Object.keys(columns)) {
  byId(`${name}-more`).addEventListener("click", () => {
    expanded[name] = !expanded[name];
    draw(name);
  });
}
