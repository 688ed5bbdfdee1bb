// Everything from the server reaches the document as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, content, className = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.append(content);
  return made;
}

export const cell = (content, className) => element("td", content, className);
export const badge = (text, tone) => element("span", text, `badge ${tone}`);

// fill replaces only the cells that changed, so that a selection survives a refresh.
export function fill(body, rows) {
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((cells, i) => {
    const row = body.rows[i] ?? body.insertRow();
    cells.forEach((made, j) => {
      if (!row.cells[j]) row.append(made);
      else if (!row.cells[j].isEqualNode(made)) row.cells[j].replaceWith(made);
    });
  });
}

// The base leaves out any password in the address bar, which fetch would refuse.
export async function get(route, parameters = {}) {
  const url = new URL(`status/${route}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.timeout(10000) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export const grouped = (integer) => BigInt(integer).toLocaleString("en-US");
export const perSecond = (rate) => rate.toLocaleString("en-US", { maximumFractionDigits: rate < 10 ? 1 : 0 });
export const date = (ms) => new Date(ms).toISOString().slice(0, 10);

export const day = 86400;
export const year = 365.25 * day;

export function duration(seconds) {
  if (seconds > 1000 * year) return "over 1,000 years";
  const units = [[year, "years"], [day, "days"], [3600, "hours"], [60, "minutes"]];
  const [size, name] = units.find(([size]) => seconds >= 2 * size) ?? [1, "seconds"];
  return `${Math.floor(seconds / size)} ${name}`;
}
