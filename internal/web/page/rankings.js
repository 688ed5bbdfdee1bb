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

function show({ busiest = [], nearest = [], unknown }) {
  shown = { busiest, nearest: nearest.filter(({ secondsLeft }) => secondsLeft < horizon) };
  Object.keys(columns).forEach(draw);
  setText("busiest-note", unknown ?? (busiest.length > 0 ? "" : "No counter is in use."));
  setText("nearest-note", unknown ?? (shown.nearest.length > 0 ? "" : "No counter in use runs out within 100 years."));
  return busiest.length + nearest.length > 0;
}

async function load() {
  const { leader, term } = overview;
  if (!leader) return { unknown: "Only a leader knows this." };
  return get("rankings").catch((error) => Promise.reject(Object.assign(error, { term })));
}

const feed = new Feed({
  panels: document.querySelectorAll(".ranking"),
  load,
  show(rankings) {
    noteRankings({ nearest: rankings.nearest ?? [] });
    return show(rankings);
  },
  fail(error) {
    noteRankings({ nearest: [], error });
    show({ unknown: error.message });
  },
});

export function refreshRankings(latest) {
  const lostLeader = overview?.leader && !latest.leader;
  overview = latest;
  if (lostLeader) feed.reload(); // a load that is under way would only wait in vain
  else feed.refresh(latest);
}

for (const name of Object.keys(columns)) {
  byId(`${name}-more`).addEventListener("click", () => {
    expanded[name] = !expanded[name];
    draw(name);
  });
}
