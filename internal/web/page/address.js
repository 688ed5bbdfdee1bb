// The search and the open counter live in the address, after the #. So they survive a reload, and can be shared.

const fields = () => new URLSearchParams(location.hash.slice(1));

export const recall = (name) => fields().get(name) ?? "";

export function remember(name, value) {
  const kept = fields();
  if (value) kept.set(name, value);
  else kept.delete(name);
  history.replaceState(null, "", `#${kept}`);
}
