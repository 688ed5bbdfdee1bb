import { get } from "./feed.js";
import { badge, breakable, byId, cell, fill, list } from "./view.js";
import { date, year } from "./words.js";

export function showGenerators({ generators, nowMs }) {
  fill("generators", generators.map((g) => {
    const secondsLeft = (g.endMs - nowMs) / 1000;
    const { used } = g;
    const tone = !used ? "quiet" : secondsLeft <= 0 ? "bad" : secondsLeft < year ? "warn" : "good";
    const state = secondsLeft <= 0 ? "ran out" : used ? "in use" : "";
    return [
      cell(breakable(g.name), "name mono"),
      cell(g.layout, "mono"),
      cell(`${g.unitMs} ms`),
      cell(g.worker ?? "none for this site"),
      cell(date(g.epochMs)),
      cell(date(g.endMs)),
      cell(state && badge(state, tone), "number"),
    ];
  }));
  const choice = byId("decode-generator");
  if (choice.length !== generators.length) {
    const chosen = choice.value || "default";
    choice.replaceChildren(...generators.map(({ name }) => new Option(name, name, false, name === chosen)));
  }
}

let latest = 0;

async function decode() {
  const [mine, id] = [++latest, byId("decode-id").value.trim()];
  let fields = [];
  try {
    if (id) {
      const parts = await get("decode", { id, generator: byId("decode-generator").value || "default" });
      fields = [["Time", parts.time], ["Worker", parts.worker], ["Sequence", parts.sequence]];
      if ("shard" in parts) fields.push(["Shard", parts.shard]);
    }
  } catch (error) {
    fields = [["Error", error.message, "bad"]];
  }
  if (mine === latest) list("decoded", fields);
}

byId("decode-id").addEventListener("input", decode);
byId("decode-generator").addEventListener("change", decode);
