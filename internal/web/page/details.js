import { recall, remember } from "./address.js";
import { boundsNote, runsOut } from "./counter.js";
import { Feed, get } from "./feed.js";
import { showOptions } from "./rules.js";
import { badge, breakable, byId, cell, element, fill, list, setText } from "./view.js";
import { duration, grouped, moment, perSecond } from "./words.js";

const dialog = byId("details");
const stateTones = { issued: "good", void: "warn", skipped: "quiet" };
let key = "";

function fields(c) {
  const live = !c.stale;
  // Nodes and clients issue from the ranges that were lent to them.
  const lends = c.lent || c.mode === "local";
  const lastId = c.lastId || (live && c.ledger?.find(({ id }) => id)?.id);
  return [
    lastId && [lends ? "Highest ID lent" : "Last ID", lastId, "mono"],
    lastId !== c.value && [live ? "Value" : "Reserved", c.value, "mono"],
    c.period && ["Period", c.period, "mono"],
    [
      "Mode",
      (c.tally ? "tally" : c.mode) + (c.paused ? ", paused: it issues nothing" : "") +
        (c.held ? ", held since a restore: it issues nothing until it is raised" : ""),
      c.paused || c.held ? "warn" : "",
    ],
    ["Rule", breakable(c.rule.pattern), "mono"],
    ["Options", showOptions(c.rule)],
    live && ["IDs/s", perSecond(c.rate)],
    live && ["IDs left", breakable(grouped(c.remaining))],
    live && c.widthLeft !== null && ["Within the width", breakable(grouped(c.widthLeft)), c.widthLeft === "0" ? "warn" : ""],
    live && ["Runs out in", ...runsOut(c)],
    c.expiresInMs !== null && ["Expires in", duration(c.expiresInMs / 1000)],
  ].filter(Boolean);
}

function showLedger(entries) {
  byId("ledger-panel").hidden = !entries;
  fill("ledger", (entries ?? []).map((e) => [
    cell(breakable(e.id || (e.first === e.last ? e.first : `${e.first} to ${e.last}`)), "name mono"),
    cell(badge(e.state, stateTones[e.state])),
    cell(e.position),
    cell(moment(Date.parse(e.time))),
    cell([e.reason, e.request && `request ${e.request}`, e.by && `by ${e.by}`].filter(Boolean).join("; "), "prose quiet"),
  ]));
  setText("ledger-note", entries?.length ? "These are the latest entries. SEQ.LEDGER and incrd ledger give all." : "It has no entries.");
}

function showNothing(why) {
  setText("details-note", why);
  list("details-fields", []);
  showLedger(null);
}

const feed = new Feed({
  panels: [dialog],
  load: () => get("counter", { key }),
  show(counter) {
    setText("details-note", counter.stale ? boundsNote : "");
    list("details-fields", fields(counter));
    showLedger(counter.ledger);
    return counter.stale || counter.rate > 0 || counter.expiresInMs !== null;
  },
  fail: ({ message }) => showNothing(message),
});

function open(shownKey) {
  key = shownKey;
  if (!key) return dialog.close();
  remember("key", key);
  byId("details-key").replaceChildren(element("span", breakable(key)));
  showNothing("");
  if (!dialog.open) dialog.showModal();
  feed.reload();
}

export function refreshDetails(overview) {
  if (dialog.open) feed.refresh(overview);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-key]");
  if (button) open(button.dataset.key);
});
byId("details-close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => dialog.open || remember("key", ""));
addEventListener("hashchange", () => open(recall("key")));
open(recall("key"));
