// What is older than overdueMs must not look live.
export const overdueMs = 3000;
const giveUpMs = 10000;
const maxQueryLength = 12000;

// A Refusal is an answer of the node's that is not a success.
export class Refusal extends Error {
  constructor(status, text) {
    super(text.trim().replace(/^ERR /, ""));
    this.status = status;
    this.needsPassword = status === 401 || this.message === "The password has changed.";
  }
}

// The base leaves out any password in the address bar, which fetch would refuse.
export async function get(route, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  if (query.length > maxQueryLength) throw new Error("The text is too long for a key or an ID.");
  const url = new URL(`status/${route}?${query}`, location.origin + location.pathname);
  try {
    const reply = await fetch(url, { headers: { "X-Requested-With": "fetch" }, signal: AbortSignal.timeout(giveUpMs) });
    if (!reply.ok) throw new Refusal(reply.status, await reply.text());
    return await reply.json();
  } catch (error) {
    throw error instanceof Refusal ? error : new Error("This node does not answer.");
  }
}

// Rates are sampled, so they lag a change by up to settleMs. Afterwards they only fade.
const settleMs = 3000;
const fadingMs = 5000;
const restingMs = 30000;

// A Feed keeps some panels up to date, and dims them while it cannot. It mostly
// leaves an idle cluster alone, since reading a counter renews the leader lease with a write.
//
// load gets a function that says whether its result is still wanted. show returns
// true if what it has shown can change on an idle cluster.
export class Feed {
  #parts;
  #latest = 0; // names the newest load, so that a slower, older one is dropped
  #loading = false;
  #dueAtMs = 0;
  #state = "";
  #changedAtMs = 0;
  #overdue;

  constructor({ panels, load, show, fail }) {
    this.#parts = { panels, load, show, fail };
  }

  #dim(stale) {
    for (const panel of this.#parts.panels) panel.classList.toggle("stale", stale);
  }

  // suspend drops any load that is under way, and begins none before the next reload.
  suspend() {
    this.#loading = true;
    clearTimeout(this.#overdue);
    return ++this.#latest;
  }

  async reload() {
    const mine = this.suspend();
    const wanted = () => mine === this.#latest;
    this.#overdue = setTimeout(() => this.#dim(true), overdueMs);
    const { data, error } = await this.#parts.load(wanted).then((data) => ({ data }), (error) => ({ error }));
    if (!wanted()) return;
    clearTimeout(this.#overdue);
    this.#dim(false);
    this.#loading = false;
    this.#dueAtMs = 0;
    if (error) this.#parts.fail(error);
    else this.#dueAtMs = performance.now() + (this.#parts.show(data) ? fadingMs : restingMs);
  }

  refresh({ lastChange, leader, term, members }) {
    const state = JSON.stringify([lastChange, leader, term, members.map(({ issued }) => issued)]);
    const nowMs = performance.now();
    if (this.#loading) return;
    if (state !== this.#state) [this.#state, this.#changedAtMs] = [state, nowMs];
    if (nowMs - this.#changedAtMs < settleMs || nowMs >= this.#dueAtMs) this.reload();
  }
}
