// The search and the open counter live in the address, after the #. So they survive a reload, and can be shared.

const fields = () => new URLSearchParams(location.hash.slice(1));

export const recall = (name) => fields().get(name) ?? "";

function addressWith(name, value) {
  const kept = fields();
  if (value) kept.set(name, value);
  else kept.delete(name);
  return `#${kept}`;
}

export const remember = (name, value) => history.replaceState(history.state, "", addressWith(name, value));

// enter is remember as a step in the browser's history, so that Back undoes it. The step's state is the name.
export function enter(name, value) {
  if (recall(name)) remember(name, value);
  else history.pushState(name, "", addressWith(name, value));
}

// leave undoes enter. A name that came with a link has no step to go back from.
export function leave(name) {
  if (history.state === name) history.back();
  else remember(name, "");
}
