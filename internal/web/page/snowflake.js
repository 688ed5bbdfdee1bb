import { badge, byId, cell, date, element, fill, get, year } from "./view.js";

export function showGenerators({ generators, nowMs }) {
  fill(byId("generators"), generators.map((g) => {
    const secondsLeft = (g.endMs - nowMs) / 1000;
    const tone = !g.issued ? "quiet" : secondsLeft <= 0 ? "bad" : secondsLeft < year ? "warn" : "good";
    const state = secondsLeft <= 0 ? "ran out" : g.issued ? "in use" : "";
    return [
      cell(g.name, "name mono"),
      cell(g.layout, "mono"),
      cell(`${g.unitMs} ms`, "number"),
      cell(g.worker, "number"),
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
    }
  } catch (error) {
    fields = [["Error", error.message, "bad"]];
  }
  if (mine !== latest) return;
  byId("decoded").replaceChildren(...fields.flatMap(([name, value, tone]) => [element("dt", name), element("dd", value, tone)]));
}

byId("decode-id").addEventListener("input", decode);
byId("decode-generator").addEventListener("change", decode);
