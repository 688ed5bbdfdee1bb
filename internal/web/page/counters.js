import { byId, cell, day, duration, fill, get, grouped, perSecond } from "./view.js";

// cursors has the start of each page up to the one that is shown.
let cursors = ["0"];
let next = "0";
// latest names the newest load, so that a slower, older one is dropped.
let latest = 0;
let loading = false;
let moving = false;
let loadedAtMs = 0;
let loadedFor = "";

function runsOut({ secondsLeft, remaining }) {
  if (remaining === "0") return cell("ran out", "number bad");
  if (secondsLeft === null) return cell("–", "number quiet");
  const tone = secondsLeft < day ? "bad" : secondsLeft < 30 * day ? "warn" : "";
  return cell(duration(secondsLeft), `number ${tone}`);
}

function note(page, text) {
  if (page.stale) return "There is no leader. Each value is the highest that this node knows may have been issued.";
  if (page.counters.length > 0) return "";
  if (cursors.length > 1) return "There are no more.";
  return text ? "No key contains this text." : "There are no counters yet. INCR makes one.";
}

function show(page, text) {
  fill(byId("counters"), page.counters.map((counter) => [
    cell(counter.key, "name mono"),
    cell(counter.mode),
    cell(counter.value, "number mono"),
    cell(perSecond(counter.rate), counter.rate ? "number" : "number quiet"),
    cell(grouped(counter.remaining), "number quiet"),
    runsOut(counter),
  ]));
  next = page.next;
  moving = page.stale || page.counters.some(({ rate }) => rate > 0);
  byId("counters-note").textContent = note(page, text);
  byId("previous").hidden = cursors.length === 1;
  byId("next").hidden = next === "0";
}

// Each request searches a bounded stretch of the keys, so load goes on past empty ones.
async function load() {
  const [mine, q] = [++latest, byId("search").value];
  loading = true;
  try {
    for (let cursor = cursors.at(-1); ; ) {
      const page = await get("counters", { q, cursor });
      if (mine !== latest) return;
      if (page.counters.length > 0 || page.next === "0") {
        if (page.counters.length > 0) cursors[cursors.length - 1] = cursor;
        show(page, q);
        break;
      }
      byId("counters-note").textContent = "Searching…";
      cursor = page.next;
    }
  } catch (error) {
    if (mine !== latest) return;
    byId("counters-note").textContent = error.message;
    moving = true;
  }
  loading = false;
  loadedAtMs = performance.now();
}

// refreshCounters mostly leaves an idle cluster alone, since reading a counter
// renews the leader lease with a write.
export function refreshCounters(overview) {
  const state = JSON.stringify([overview.keys, overview.leader, overview.members.map(({ issued }) => issued)]);
  const ageMs = performance.now() - loadedAtMs;
  if (loading || (state === loadedFor && !moving && ageMs < 30000)) return;
  loadedFor = state;
  load();
}

let typing;
byId("search").addEventListener("input", () => {
  latest++;
  loading = true;
  cursors = ["0"];
  clearTimeout(typing);
  typing = setTimeout(load, 150);
});
byId("next").addEventListener("click", () => {
  if (next !== cursors.at(-1)) cursors.push(next);
  load();
});
byId("previous").addEventListener("click", () => {
  if (cursors.length > 1) cursors.pop();
  load();
});
