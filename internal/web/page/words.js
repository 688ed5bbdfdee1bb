// How numbers, times and lists are written.

export const day = 86400;
export const year = 365.25 * day;

export const grouped = (integer) => BigInt(integer).toLocaleString("en-US");
export const date = (ms) => new Date(ms).toISOString().slice(0, 10);
export const moment = (ms) => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

export function perSecond(rate) {
  return rate.toLocaleString("en-US", rate < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });
}

export function duration(seconds) {
  if (seconds > 1000 * year) return "over 1,000 years";
  const units = [[year, "year"], [day, "day"], [3600, "hour"], [60, "minute"]];
  const [size, name] = units.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  const count = Math.floor(seconds / size);
  return `${count} ${name}${count === 1 ? "" : "s"}`;
}
