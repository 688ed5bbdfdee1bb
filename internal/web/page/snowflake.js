import { Feed, get } from "./feed.js";
import { withEmoji } from "./names.js";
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
  if (choice.length !== generators.length || generators.some(({ name }, i) => name !== choice[i].value)) {
    const chosen = choice.value || "default";
    choice.replaceChildren(...generators.map(({ name }) => new Option(withEmoji(name), name, false, name === chosen)));
  }
}

const typedId = () => byId("decode-id").value.trim();

async function decode() {
  if (!typedId()) return [];
  const parts = await get("decode", { id: typedId(), generator: byId("decode-generator").value || "default" });
  return [["Time", parts.time], ["Worker", parts.worker], ["Sequence", parts.sequence], ...("shard" in parts ? [["Shard", parts.shard]] : [])];
}

// The answer is asked for again, since a node can come back, and a generator can get other settings.
const decoder = new Feed({
  panels: [byId("decoded").parentElement],
  load: decode,
  show: (fields) => list("decoded", fields),
  fail: ({ message }) => list("decoded", [["Error", message, "bad"]]),
});

export const refreshDecoder = (overview) => decoder.refresh(overview);

byId("decode-id").addEventListener("input", () => decoder.reload());
byId("decode-generator").addEventListener("change", () => decoder.reload());
