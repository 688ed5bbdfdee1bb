import { enter, leave, recall } from "./address.js";
import { boundsNote, runsOut } from "./counter.js";
import { Feed, get } from "./feed.js";
import { openLedger, refreshLedger } from "./ledger.js";
import { showOptions } from "./rules.js";
import { breakable, byId, element, list, setText, update } from "./view.js";
import { duration, grouped, perSecond } from "./words.js";

const dialog = byId("details");
let key = "";

const hinted = (content, hint) => [content, element("div", hint, "hint")].flat();

function meaning(c) {
  if (c.held) return "Another cluster may have issued IDs beyond this, which are not known here.";
  if (c.lent || c.mode === "local") return "Ranges up to here may have been lent, and may not be used up yet.";
  return "This is where the key stands. It need not be an ID that anyone got, as after a raise or a crash.";
}

// Only a ledger knows which IDs were issued. A raise or a crash moves the value too, and a new FORMAT writes it anew.
function standing(c) {
  if (c.stale) return [["Reserved", c.value, "mono"]];
  if (c.tally || c.otherSite) return [[c.tally ? "Value" : "Value at this site", c.value, "mono"]];
  return [
    ["Value", hinted(c.value, meaning(c)), "mono"],
    c.formatted && !c.lastIssued && ["Value in the FORMAT", hinted(breakable(c.formatted), "This is computed with the present FORMAT, so it may never have been issued."), "mono"],
  ];
}

function mode(c) {
  const stops = [
    c.paused && "paused: it issues nothing",
    c.held && "held since a restore or a change of its SITE: it issues nothing until it is raised",
    c.otherSite && `site ${c.otherSite} alone issues its IDs`,
  ].filter(Boolean);
  return ["Mode", [c.tally ? "tally" : c.mode, ...stops].join("; "), stops.length > 0 ? "warn" : ""];
}

function fields(c) {
  const issues = !c.stale && !c.tally && !c.otherSite;
  const last = c.lastIssued;
  return [
    last && ["Last ID in the ledger", [...breakable(last.id), last.state === "void" ? " (void)" : ""], "mono"],
    ...standing(c),
    c.period && ["Period of the value", c.period, "mono"],
    mode(c),
    ["Rule", breakable(c.rule.pattern), "mono"],
    ["Options", showOptions(c.rule)],
    issues && ["IDs/s", perSecond(c.rate)],
    issues && ["IDs left", breakable(grouped(c.remaining))],
    issues && c.widthLeft !== null && ["Within the width", breakable(grouped(c.widthLeft)), c.widthLeft === "0" ? "warn" : ""],
    issues && ["Runs out in", ...runsOut(c)],
    c.expiresInMs !== null && ["Expires in", duration(c.expiresInMs / 1000)],
  ].filter(Boolean);
}

const showKey = (shown) => update(byId("details-key"), [element("span", breakable(shown))]);

function showNothing(why) {
  setText("details-note", why);
  list("details-fields", []);
  openLedger("");
}

const feed = new Feed({
  panels: [dialog],
  load: () => get("counter", { key }),
  show(counter) {
    showKey(counter.key); // a link may have the key without its escapes
    setText("details-note", counter.stale ? boundsNote + (counter.hasLedger ? " The ledger may lack its latest entries and voids." : "") : "");
    list("details-fields", fields(counter));
    openLedger(counter.hasLedger ? key : "");
    return counter.stale || counter.rate > 0 || counter.expiresInMs !== null;
  },
  fail: ({ message }) => showNothing(message),
});

function open(shownKey) {
  key = shownKey;
  if (!key) return dialog.close();
  showKey(key);
  showNothing("");
  if (!dialog.open) dialog.showModal();
  feed.reload();
}

export function refreshDetails(overview) {
  if (!dialog.open) return;
  feed.refresh(overview);
  refreshLedger(overview);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-key]");
  if (!button) return;
  enter("key", button.dataset.key);
  open(button.dataset.key);
});
byId("details-close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => !dialog.open && recall("key") && leave("key"));
addEventListener("hashchange", () => open(recall("key")));
open(recall("key"));
