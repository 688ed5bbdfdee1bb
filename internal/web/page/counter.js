// The parts of a counter that several panels show.

import { badge, breakable, cell, element } from "./view.js";
import { day, duration, grouped, perSecond } from "./words.js";

// The bounds are those of the alert rules.
export function urgency({ secondsLeft }) {
  if (secondsLeft === null || secondsLeft >= 30 * day) return "";
  return secondsLeft < day ? "bad" : "warn";
}

export const hasRunOut = ({ secondsLeft, ofWidth }) => secondsLeft === 0 && !ofWidth;
export const idsLeft = ({ left }) => `${grouped(left)} ${left === "1" ? "ID" : "IDs"}`;

export function runsOut(counter) {
  const { secondsLeft, nearlySpent } = counter;
  const limit = counter.ofWidth ? " (width)" : "";
  if (hasRunOut(counter)) return ["ran out", "bad"];
  if (nearlySpent && (secondsLeft === 0 || !urgency(counter))) return [idsLeft(counter) + limit, urgency(counter) || "warn"];
  return secondsLeft === null ? ["–", "quiet"] : [duration(secondsLeft) + limit, urgency(counter)];
}

// A click on it opens the counter's details.
export function keyButton({ key }) {
  const button = element("button", breakable(key), "link name mono");
  button.dataset.key = key;
  return button;
}

// The marks are beside the key, since a narrow screen leaves out the mode.
export function keyCell(counter) {
  const marks = [
    counter.paused && badge("paused", "warn"),
    counter.held && badge("held", "warn"),
    counter.tally && badge("tally", "quiet"),
    counter.otherSite && badge(`issued at site ${counter.otherSite}`, "quiet"),
  ];
  return cell([keyButton(counter), ...marks.filter(Boolean).flatMap((mark) => [" ", mark])], "name");
}

export const rateCell = ({ rate }) => cell(perSecond(rate), rate ? "" : "quiet");

// Without a leader the store has only the ends of range leases, which say nothing of what is left.
export const boundsNote = "No leader answers, so values are not exact. Each is the highest that this node knows may have been issued.";
