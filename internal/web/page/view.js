// Everything from the server reaches the document as text, never as markup.
// Only what has changed is written, so that a refresh keeps the selection and
// the focus, and a screen reader does not repeat itself.

import { withEmoji } from "./names.js";

export const byId = (id) => document.getElementById(id);

// The content is a text, a node, or a list of those.
export function element(tag, content, className = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...[content].flat());
  return made;
}

export const cell = (content, className) => element("td", content, className);
export const badge = (text, tone) => element("span", text, `badge ${tone}`);

// breakable shows a name from the server. It lets a long one wrap after its separators, and not within a word.
export const breakable = (name) => withEmoji(name).split(/(?<=[:/._,-])/).flatMap((part) => [part, document.createElement("wbr")]);

export function setText(id, text, className = byId(id).className) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  if (byId(id).className !== className) byId(id).className = className;
}

// update gives parent the children. Where an old one has the same tag, it is changed in place.
export function update(parent, children) {
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
  children.forEach((made, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(made);
    else if (old.isEqualNode(made)) return;
    else if (made instanceof Element && old.cloneNode().isEqualNode(made.cloneNode())) update(old, [...made.childNodes]);
    else old.replaceWith(made);
  });
}

// fill sets a table's rows. Each cell notes its column, for a screen that is too narrow for the head.
export function fill(id, rows) {
  const body = byId(id);
  const heads = body.parentElement.tHead.rows[0].cells;
  const focused = body.contains(document.activeElement) && document.activeElement.dataset.key;
  update(body, rows.map((cells) => {
    cells.forEach((made, i) => {
      made.classList.add(...heads[i].classList);
      made.dataset.label = heads[i].textContent;
    });
    return element("tr", cells);
  }));
  body.parentElement.hidden = rows.length === 0;
  if (focused) [...body.querySelectorAll("button")].find(({ dataset }) => dataset.key === focused)?.focus({ preventScroll: true });
}

// list sets the terms of a dl, each given as [name, content, class].
export function list(id, fields) {
  update(byId(id), fields.flatMap(([name, content, tone]) => [element("dt", name), element("dd", content, tone)]));
}
