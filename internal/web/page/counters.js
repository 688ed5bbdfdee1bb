import { recall, remember } from "./address.js";
import { boundsNote, keyCell, rateCell, runsOut } from "./counter.js";
import { Feed, get } from "./feed.js";
import { byId, cell, fill, setText } from "./view.js";
import { grouped } from "./words.js";

// cursors has the start of each page up to the one that is shown.
let cursors = ["0"];
let next = "0";
// A search that has gone through a great many keys in vain is repeated only now and then.
let restUntilMs = 0;
const restMs = 30000;

const text = () => byId("search").value.trim();

function note(page) {
  if (page.counters.length > 0) return page.stale ? boundsNote : "";
  if (cursors.length > 1) return "There are no more.";
  return text() ? "No key matches this text." : "There are no counters yet. INCR makes one.";
}

// The buttons stay where they are, and enabled, so that they keep the focus.
function showPager(more) {
  byId("pager").hidden = cursors.length === 1 && next === "0";
  byId("previous").ariaDisabled = cursors.length === 1;
  byId("next").ariaDisabled = next === "0";
  setText("next", more || next === "0" ? "Next" : "Search on");
  setText("page-number", `Page ${cursors.length}`);
}

function outlook(counter, stale) {
  const unknown = () => cell("–", "quiet");
  if (stale || counter.tally || counter.otherSite) return [unknown(), unknown(), unknown()];
  return [rateCell(counter), cell(grouped(counter.remaining), "quiet"), cell(...runsOut(counter))];
}

function show(page) {
  setText("value-head", page.stale ? "Reserved" : "Value");
  fill("counters", page.counters.map((counter) => [
    keyCell(counter),
    cell(counter.mode),
    cell(counter.value, page.stale ? "mono warn" : "mono"),
    ...outlook(counter, page.stale),
  ]));
  next = page.next;
  setText("counters-note", note(page), page.stale && page.counters.length > 0 ? "note pinned warn" : "note quiet");
  showPager(page.more);
  return page.stale || page.counters.some(({ rate }) => rate > 0);
}

function showNothing(why, tone) {
  fill("counters", []);
  next = "0";
  setText("counters-note", why, `note ${tone}`);
  showPager();
}

// Each request searches a bounded stretch of the keys, so load goes on past empty ones.
async function load(wanted) {
  restUntilMs = 0;
  for (let cursor = cursors.at(-1); ; ) {
    const page = await get("counters", { q: text(), cursor });
    if (!wanted()) return page;
    if (page.counters.length > 0) {
      cursors[cursors.length - 1] = cursor;
      return page;
    }
    if (page.next === "0") {
      if (cursor !== cursors.at(-1)) restUntilMs = performance.now() + restMs;
      return page;
    }
    showNothing("Searching…", "quiet");
    cursor = page.next;
  }
}

const feed = new Feed({ panels: [byId("counters-panel")], load, show, fail: ({ message }) => showNothing(message, "bad") });

export function refreshCounters(overview) {
  setText("keys", grouped(overview.keys));
  if (performance.now() >= restUntilMs) feed.refresh(overview);
}

let typing;

function search() {
  feed.suspend();
  [cursors, next] = [["0"], "0"];
  clearTimeout(typing);
  typing = setTimeout(() => {
    remember("q", text());
    feed.reload();
  }, 150);
}

function turn(to) {
  [cursors, next] = [to, "0"];
  feed.reload();
}

byId("search").value = recall("q");
byId("search").addEventListener("input", search);
addEventListener("hashchange", () => {
  if (recall("q") === text()) return;
  byId("search").value = recall("q");
  search();
});
byId("next").addEventListener("click", () => next !== "0" && turn([...cursors, next]));
byId("previous").addEventListener("click", () => cursors.length > 1 && turn(cursors.slice(0, -1)));
