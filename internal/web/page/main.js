import { refreshCounters } from "./counters.js";
import { plot } from "./plot.js";
import { showGenerators } from "./snowflake.js";
import { badge, byId, cell, fill, get, grouped, perSecond } from "./view.js";

const pollMs = 1000;
const roleTones = { leader: "good", follower: "quiet", standby: "quiet", unreachable: "bad" };

function showHealth(text, tone) {
  byId("health").textContent = text;
  byId("health").className = `badge ${tone}`;
}

function health({ members, leader }) {
  const missing = members.filter(({ role }) => role === "unreachable").length;
  if (members.length === 0) return ["Waiting for a cluster", "warn"];
  if (!leader) return ["No leader", "bad"];
  if (missing > 0) return [`${missing} of ${members.length} members unreachable`, "warn"];
  return [`Healthy, led by ${leader}`, "good"];
}

function showMembers(members, rates) {
  fill(byId("members"), members.map((member) => {
    const known = (text) => (member.role === "unreachable" ? "–" : text);
    const role = member.voter || ["standby", "unreachable"].includes(member.role) ? member.role : "joining";
    return [
      cell(member.name, "mono"),
      cell(badge(role, roleTones[role] ?? "warn")),
      cell(known(member.client), "mono"),
      cell(rates.has(member.id) ? perSecond(rates.get(member.id)) : "–", "number"),
      cell(known(grouped(member.lag)), "number"),
      cell(known(`${grouped(member.skewMs)} ms`), Math.abs(member.skewMs) > 1000 ? "number warn" : "number"),
      cell(known(member.version), "quiet"),
    ];
  }));
}

function show(overview) {
  const cluster = overview.cluster && ` of cluster ${overview.cluster}`;
  document.title = `${overview.name} · incrd`;
  byId("identity").textContent = `${overview.version} · node ${overview.name}${cluster}`;
  byId("term").textContent = `term ${overview.term}`;
  byId("keys").textContent = grouped(overview.keys);
  showHealth(...health(overview));
  showMembers(overview.members, plot(overview));
  showGenerators(overview);
  refreshCounters(overview);
}

async function poll() {
  if (!document.hidden) {
    const overview = await get("overview").catch(() => null);
    document.body.classList.toggle("offline", !overview);
    if (overview) show(overview);
    else showHealth("This node does not answer", "bad");
  }
  setTimeout(poll, pollMs);
}

poll();
