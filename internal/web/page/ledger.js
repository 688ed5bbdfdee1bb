// The ledger of the counter whose details are open.

import { Feed, get } from "./feed.js";
import { badge, breakable, byId, cell, element, fill, setText } from "./view.js";
import { grouped, moment } from "./words.js";

const panel = byId("ledger-panel");
const field = byId("ledger-search");
const stateTones = { issued: "good", void: "warn", skipped: "quiet" };
const pageRows = 10; // as ledgerRows in the server

// key is empty while no ledger is shown. upTo is the highest position to show, or empty to follow the latest entries.
let [key, upTo] = ["", ""];
// older and newer are the upTo of the pages beside this one, or null. last is the ledger's latest position.
let [older, newer, last] = [null, null, 0];

// A user's text is set apart, so that it can neither pass for the page's own words nor reorder them.
const given = (text) => element("bdi", breakable(text));
const line = (...parts) => element("div", parts.flat().filter(Boolean));

function numbers({ id, first, last, period }) {
  if (id) return element("div", breakable(id), "id mono");
  return [element("div", first === last ? first : `${first} to ${last}`, "id mono"), period ? element("div", `in period ${period}`, "quiet") : ""];
}

// The time and the token of an entry are those of its issue. A void has its own.
function history(e) {
  const at = (time) => moment(Date.parse(time));
  return [
    line(`${e.id ? "Issued" : "Recorded"} ${at(e.time)}`, e.by && [" by ", given(e.by)], e.request && [" for request ", given(e.request)]),
    e.voided_time && line(`Voided ${at(e.voided_time)}`, e.voided_by ? [" by ", given(e.voided_by)] : " without a token"),
    e.reason && line("Reason: ", given(e.reason)),
  ].filter(Boolean);
}

// A click on the position of an entry that was looked up shows the entries around it.
function positionButton({ position }) {
  const button = element("button", position, "link");
  button.title = "Show the entries around it";
  return button;
}

function note({ entries, first, last, more }, sought) {
  const removed = first > 1 ? ` The entries before position ${grouped(first)} have been removed for their age.` : "";
  if (more) return "The request took more IDs than these. Click the highest position to go on.";
  if (sought) return entries.length > 0 ? "" : `This node's ledger has no entry with this ID or request. Give either in full.${removed}`;
  if (entries.length === 0) return `It has no entries.${removed}`;
  return `Positions ${grouped(entries.at(-1).position)} to ${grouped(entries[0].position)} of ${grouped(last)}.${removed}`;
}

// The buttons stay enabled, so that they keep the focus.
function showPager() {
  byId("ledger-pager").hidden = older === null && newer === null;
  byId("older").ariaDisabled = older === null;
  byId("newer").ariaDisabled = newer === null;
}

const pageUpTo = (position) => (position < last ? position : "");

function show(view) {
  const sought = field.value !== "";
  fill("ledger", view.entries.map((e) => [
    cell(numbers(e)),
    cell(badge(e.state, stateTones[e.state])),
    cell(sought ? positionButton(e) : e.position),
    cell(history(e), "prose quiet"),
  ]));
  setText("ledger-note", note(view, sought), "note quiet");
  const positions = sought ? [] : view.entries.map(({ position }) => Number(position));
  last = view.last;
  older = positions.at(-1) > view.first ? positions.at(-1) - 1 : null;
  newer = positions[0] < last ? pageUpTo(positions[0] + pageRows) : null;
  showPager();
}

function showNothing(why) {
  fill("ledger", []);
  setText("ledger-note", why, "note bad");
  older = newer = null;
  showPager();
}

const feed = new Feed({ panels: [panel], load: () => get("ledger", { key, upTo, find: field.value }), show, fail: ({ message }) => showNothing(message) });

// openLedger shows a key's ledger from its latest entries, unless that ledger is open already. The empty key hides the panel.
export function openLedger(shownKey) {
  if (shownKey === key) return;
  [key, upTo, field.value] = [shownKey, "", ""];
  panel.hidden = !key;
  showNothing("");
  if (key) feed.reload();
  else feed.suspend();
}

export function refreshLedger(overview) {
  if (key) feed.refresh(overview);
}

function turn(to) {
  if (to === null) return;
  [upTo, field.value] = [to, ""];
  feed.reload();
}

field.addEventListener("input", () => feed.reload());
byId("older").addEventListener("click", () => turn(older));
byId("newer").addEventListener("click", () => turn(newer));
byId("ledger").addEventListener("click", ({ target }) => {
  if (target.matches("button")) turn(pageUpTo(Number(target.textContent) + pageRows / 2));
});
