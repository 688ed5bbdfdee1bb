import { maxSkewMs } from "./problems.js";
import { badge, byId, cell, element, fill, setText, update } from "./view.js";
import { duration, grouped, listed, perSecond } from "./words.js";

const roleTones = { leader: "good", follower: "quiet", standby: "quiet", unreachable: "bad" };

function row(member, rate) {
  const known = (text) => (member.role === "unreachable" ? "–" : text);
  const role = member.voter || ["standby", "unreachable"].includes(member.role) ? member.role : "joining";
  return [
    cell(member.name, "name mono"),
    cell(badge(role, roleTones[role] ?? "warn")),
    cell(member.client || `${member.peer} (peer)`, "name mono"),
    cell(rate === undefined ? "–" : perSecond(rate)),
    cell(known(grouped(member.lag))),
    cell(known(`${grouped(member.skewMs)} ms`), Math.abs(member.skewMs) > maxSkewMs ? "warn" : ""),
    cell(known(member.version), "quiet"),
  ];
}

function format({ format, members }) {
  const older = members.filter((member) => member.format === format).map(({ name }) => name);
  const awaited = members.some((member) => member.format > format) && older.length > 0;
  return `Data format ${format}${awaited ? `, held back by ${listed(older)}` : ""}`;
}

function lastBackup({ backup, nowMs }) {
  if (backup.lastMs > 0) return `Last backup ${duration(Math.max(nowMs - backup.lastMs, 0) / 1000)} ago`;
  return backup.everyMs > 0 ? "No backup yet" : "No scheduled backups";
}

export function showMembers(overview, rates) {
  setText("term", `term ${overview.term}`);
  fill("members", overview.members.map((member) => row(member, rates.get(member.id))));
  const reached = overview.members.filter(({ role }) => role !== "unreachable").length;
  setText("rate-scope", reached < overview.members.length ? `from ${reached} of ${overview.members.length} members` : "");
  const lead = overview.clockLeadMs > 0 && element("span", `Store's clock ${duration(overview.clockLeadMs / 1000)} ahead`, "bad");
  update(byId("facts"), [element("span", format(overview)), element("span", lastBackup(overview)), lead || element("span", "Store's clock on time")]);
}
