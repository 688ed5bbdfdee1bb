import { Feed, get } from "./feed.js";
import { breakable, byId, cell, element, fill, setText } from "./view.js";
import { grouped } from "./words.js";

const panel = byId("rules-panel");

export function showOptions({ options }) {
  if (options.length === 0) return element("span", "the defaults", "quiet");
  const words = (option) => option.split(/(?<=^\S+ )/).flatMap(breakable); // the name, and the value with any quotes
  return element("span", options.map((option) => element("code", words(option))), "options");
}

function show({ rules, total }, failure) {
  fill("rules", rules.map((rule) => [cell(breakable(rule.pattern), "name mono"), cell(showOptions(rule), "prose")]));
  const rest = total > rules.length ? `These are the first ${rules.length} of ${grouped(total)}. SEQ.RULE LIST gives all.` : "";
  setText("rules-note", failure ?? (total === 0 ? "There are no rules. SEQ.RULE SET makes one." : rest));
}

const feed = new Feed({ panels: [panel], load: () => get("rules"), show, fail: ({ message }) => show({ rules: [], total: 0 }, message) });

export function refreshRules(overview) {
  if (panel.open) feed.refresh(overview);
}

panel.addEventListener("toggle", () => {
  fill("rules", []);
  if (panel.open) feed.reload();
});
