import { Feed, get } from "./feed.js";
import { withEmoji } from "./names.js";
import { breakable, byId, cell, fill, setText } from "./view.js";
import { duration, grouped } from "./words.js";

const panel = byId("workers-panel");
let pools = [];
let where = "";

function summary({ leases, more }) {
  if (more) return "There may be more than these.";
  if (pools.length === 0 && leases.length === 0) return "No generator leases workers. SNOWFLAKE.CREATE with POOL makes one that does.";
  const count = (name) => leases.filter(({ generator }) => generator === name).length;
  return pools.map(({ name, poolSize }) => `${withEmoji(name)} has leased ${count(name)} of its ${grouped(poolSize)} workers${where}.`).join(" ");
}

function show(workers, failure) {
  fill("workers", workers.leases.map((lease) => [
    cell(breakable(lease.holder), "name mono"),
    cell(breakable(lease.generator), "name mono"),
    cell(lease.worker),
    cell(duration(lease.leftMs / 1000)),
  ]));
  setText("workers-note", failure ?? summary(workers));
}

const feed = new Feed({ panels: [panel], load: () => get("workers"), show, fail: ({ message }) => show({ leases: [] }, message) });

// Windows end by the clock, and reading them writes nothing. So each poll counts as a change.
export function refreshWorkers(overview) {
  pools = overview.generators.filter(({ poolSize }) => poolSize > 0);
  where = overview.site === null ? "" : " at this site";
  if (panel.open) feed.refresh({ ...overview, lastChange: overview.elapsedMs });
}

panel.addEventListener("toggle", () => {
  fill("workers", []);
  if (panel.open) feed.reload();
});
