// The badge, and the notices below it.

import { Refusal } from "./feed.js";
import { problem, problems } from "./problems.js";
import { byId, element, setText, update } from "./view.js";
import { moment } from "./words.js";

let overview = null;
// Until the rankings are known, nothing is called healthy.
let rankings = null;
let lastLeader = "";
let offline = true;

function show(text, tone, found = []) {
  document.body.classList.toggle("offline", offline);
  setText("health", text, `badge ${tone}`);
  update(byId("notices"), found.map((p) => element("li", [element("strong", `${p.title}. `), element("span", p.text)], p.tone)));
}

function judge() {
  const found = problems(overview, rankings ?? { nearest: [] });
  const { leader } = overview;
  if (found.length > 0) show(found[0].title + (leader ? ` · ${leader} leads` : lastLeader && ` · ${lastLeader} led last`), found[0].tone, found);
  else if (rankings && (rankings.incomplete || rankings.term !== overview.term)) show(`Checking the counters · ${leader} leads`, "quiet");
  else if (rankings) show(`Healthy, led by ${leader}`, "good");
  else show("Connecting", "quiet");
}

export function noteOverview(latest) {
  [overview, offline] = [latest, false];
  lastLeader = latest.leader || lastLeader || (latest.members.find(({ lastRole }) => lastRole === "leader")?.name ?? "");
  judge();
}

export function noteRankings(latest) {
  rankings = latest;
  if (!offline) judge();
}

// noteHidden is for a page that has stopped asking.
export function noteHidden() {
  offline = true;
  show("Connecting", "quiet");
}

function whyOffline(error) {
  if (!(error instanceof Refusal)) {
    const others = overview?.members.filter(({ name }) => name !== overview.name).map(({ name }) => name) ?? [];
    return problem("bad", "This node does not answer", "It may be down, frozen or out of this browser's reach. ",
      others.length > 0 ? `The cluster may still be serving: open the page of ${others.join(" or ")}.` : "Check its process and its log.");
  }
  if (error.needsPassword) return problem("warn", "The password has changed", "Reload the page, and give the new one.");
  return problem("warn", "This node cannot show its status", `It says: ${error.message.slice(0, 200)}.`);
}

// noteFailure takes no error if the answer is only overdue.
export function noteFailure(error) {
  offline = true;
  const found = whyOffline(error);
  if (overview) found.text.push(` All below is as of ${moment(overview.nowMs)}.`);
  show(found.title, found.tone, [found]);
}
