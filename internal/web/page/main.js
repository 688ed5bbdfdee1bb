import { refreshCounters } from "./counters.js";
import { refreshDetails } from "./details.js";
import { get, overdueMs } from "./feed.js";
import { noteFailure, noteHidden, noteOverview } from "./health.js";
import { showMembers } from "./members.js";
import { interruptPlot, plot } from "./plot.js";
import { refreshRankings } from "./rankings.js";
import { refreshRules } from "./rules.js";
import { refreshDecoder, showGenerators } from "./snowflake.js";
import { setText } from "./view.js";
import { refreshWorkers } from "./workers.js";

const pollMs = 1000;
// latest names the newest poll. One that was begun before the page was hidden is dropped.
let latest = 0;
let nextPoll, watchdog;

function show(overview) {
  const cluster = overview.cluster && ` of cluster ${overview.cluster}`;
  const site = overview.site === null ? "" : ` · site ${overview.site}`;
  document.title = `${overview.name} · incrd`;
  setText("identity", `${overview.version} · node ${overview.name}${cluster}${site}`);
  noteOverview(overview);
  showMembers(overview, plot(overview));
  showGenerators(overview);
  for (const refresh of [refreshRankings, refreshCounters, refreshDetails, refreshRules, refreshWorkers, refreshDecoder]) refresh(overview);
}

function fail(error) {
  clearTimeout(watchdog);
  interruptPlot();
  noteFailure(error);
}

// A frozen node leaves a request open, so silence is noticed apart from it.
function watch() {
  clearTimeout(watchdog);
  watchdog = setTimeout(fail, overdueMs);
}

async function poll() {
  const [mine, beganAtMs] = [++latest, performance.now()];
  const { overview, error } = await get("overview").then((overview) => ({ overview }), (error) => ({ error }));
  if (mine !== latest) return;
  nextPoll = setTimeout(poll, pollMs - (performance.now() - beganAtMs));
  if (error) return fail(error);
  watch();
  show(overview);
}

function follow() {
  latest++;
  clearTimeout(nextPoll);
  clearTimeout(watchdog);
  interruptPlot();
  noteHidden();
  if (document.hidden) return;
  watch();
  poll();
}

document.addEventListener("visibilitychange", follow);
follow();
