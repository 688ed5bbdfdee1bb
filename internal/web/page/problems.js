// What needs attention. A problem has a title for the badge, which holds no figure
// that changes by the second, and a text that says what has stopped and what to do.

import { hasRunOut, idsLeft, keyButton, urgency } from "./counter.js";
import { element } from "./view.js";
import { duration, listed, year } from "./words.js";

// The bounds are those of the alert rules.
export const maxSkewMs = 1000;
const maxStandbyLagMs = 60000;

export const problem = (tone, title, ...text) => ({ tone, title, text });
const code = (text) => element("code", text);
const isLost = ({ role }) => role === "unreachable";
const names = (members) => listed(members.map(({ name }) => name));
const located = (members) => listed(members.map(({ name, client, peer }) => `${name} (${client && `${client}, `}peer port ${peer})`));

function ofQuorum({ name, members, leader }) {
  if (members.length === 0) {
    return problem("warn", "Waiting for a cluster", "This node issues no ordered IDs yet. See its log, or run ", code("incrd init"), " if the cluster is new.");
  }
  const lost = members.filter(isLost);
  const voters = members.filter(({ voter }) => voter);
  const reached = voters.filter((voter) => !isLost(voter)).length;
  const needed = Math.floor(voters.length / 2) + 1;
  const stopped = `Through ${name}, counters and Snowflakes have stopped. UUIDs go on, and local keys until their ranges are spent. `;
  if (reached < needed) {
    return problem("bad", leader ? "No quorum" : "No leader", stopped,
      `${name} reaches ${reached} of ${voters.length} voters, and needs ${needed}. Start or reconnect ${located(lost)}. `,
      "If they are running, this node is cut off and they may be serving: send clients to them. If their data is lost, use ",
      code("incrd restore"), ", never ", code("incrd init"), ".");
  }
  if (!leader) {
    return problem("bad", "No leader", stopped, "Enough voters answer, so an election should end this within seconds. If not, see their logs and disks.",
      lost.length > 0 ? ` Also start or reconnect ${located(lost)}.` : "");
  }
  return lost.length > 0 && problem("warn", `${lost.length} of ${members.length} members unreachable`,
    `Start, reconnect or replace ${located(lost)}. IDs are still issued${reached === needed ? ", but the loss of another voter would stop them" : ""}.`);
}

function ofCounters(nearest) {
  const more = (others) => (others.length > 0 ? ` The list below has ${others.length} more.` : "");
  const [ended, ...othersEnded] = nearest.filter(hasRunOut);
  const [first, ...later] = nearest.filter((counter) => !hasRunOut(counter) && urgency(counter));
  const tone = first && urgency(first);
  const others = later.filter((counter) => urgency(counter) === tone);
  const [full, ...othersFull] = nearest.filter((counter) => counter.nearlySpent && !urgency(counter));
  const end = ({ ofWidth }) => (ofWidth ? " outgrows the width of its FORMAT" : " reaches its end");
  const remedy = ({ ofWidth }) => (ofWidth ? " Longer IDs may not fit their column. Widen {n:width}, or set a MAX." : " Raise its MAX, or move to a new key and pause this one.");
  return [
    ended && problem("bad", "A counter has run out", keyButton(ended),
      ended.mode === "local" ? " has lent its last IDs. Each node refuses requests once its range is spent." : " refuses requests for IDs.",
      remedy(ended), more(othersEnded)),
    first && (first.secondsLeft === 0
      ? problem(tone, "A counter has filled its width", keyButton(first), end(first), " with its next ID.", remedy(first), more(others))
      : problem(tone, `A counter runs out within ${tone === "bad" ? "a day" : "30 days"}`, keyButton(first), end(first),
        ` in ${duration(first.secondsLeft)} at its present rate.`, remedy(first), more(others))),
    full && problem("warn", "A counter is nearly spent", keyButton(full), end(full), ` after ${idsLeft(full)}.`, remedy(full), more(othersFull)),
  ];
}

function ofHeld([key, ...others]) {
  return key !== undefined && problem("bad", "A counter is held", keyButton({ key }),
    " issues no IDs since a restore or a change of its SITE. Give its last ID with ", code("SEQ.RAISE"), ", or pause it if it is no longer used.",
    others.length > 0 ? ` The same goes for at least ${others.length} more.` : "");
}

function ofGenerators({ generators, nowMs }) {
  const used = generators.filter((generator) => generator.used);
  const ended = used.filter(({ endMs }) => endMs <= nowMs);
  const ending = used.filter(({ endMs }) => endMs > nowMs && endMs - nowMs < 1000 * year);
  const remedy = (some) => `Move the callers of ${names(some)} to a generator with a later EPOCH or more bits of time.`;
  return [
    ended.length > 0 && problem("bad", "A generator has run out", remedy(ended)),
    ending.length > 0 && problem("warn", "A generator runs out within a year", remedy(ending)),
  ];
}

function ofClocks({ clockLeadMs, members }) {
  const skewed = members.filter(({ skewMs }) => Math.abs(skewMs) > maxSkewMs);
  return [
    clockLeadMs > 0 && problem("bad", "The store's clock is ahead",
      `It leads the majority's by ${duration(clockLeadMs / 1000)}, so dates and expiry are wrong. Once the clocks are right, run `, code("SEQ.CLOCK RESET"), "."),
    skewed.length > 0 && problem("warn", "A clock is wrong", `Check the time service of ${names(skewed)}. IDs stay unique.`),
  ];
}

function ofCopies({ backup, nowMs, members, leader, unconfirmed }) {
  const behind = members.filter((member) => !isLost(member) && member.standbyLagMs > maxStandbyLagMs);
  const overdue = leader && backup.everyMs > 0 && !backup.running && nowMs - backup.lastMs > 2 * backup.everyMs;
  return [
    overdue && problem("warn", "A backup is overdue", "The leader's log has the cause. Check that every voter has ", code("--backup-to"), "."),
    behind.length > 0 && problem("warn", "A standby is behind", `Check the log, the disk and the link of ${names(behind)}.`),
    unconfirmed && problem("warn", "Local ranges may be outdated",
      `A raise or a change of a local key has not reached ${listed(unconfirmed)}. Stop or reconnect each.`),
  ];
}

// problems has the gravest first.
export function problems(overview, { nearest, held = [], error }) {
  const silent = overview.leader && error?.status === 503 && error.term === overview.term;
  const all = [
    ofQuorum(overview),
    silent && problem("bad", "The leader does not answer",
      `Requests through ${overview.name} fail. Check the disk and the log of ${overview.leader}, and the link to its peer port.`),
    ofHeld(held), ...ofCounters(nearest), ...ofGenerators(overview), ...ofClocks(overview), ...ofCopies(overview),
  ].filter(Boolean);
  return ["bad", "warn"].flatMap((wanted) => all.filter(({ tone }) => tone === wanted));
}
