// Numbers, times in the plant's zone, and classes, as every page shows them.

import { h } from "./dom.js";
import { session } from "./session.js";
import { locale, t, term } from "./words.js";

const NONE = "–";
// Apart for colour-blind eyes too. A plant's own classes take the spare ones in turn.
const COLOURS = new Map([
  ["hole", "#ff6b5e"],
  ["missing_warp", "#56b4e9"],
  ["missing_weft", "#2fc9a0"],
  ["dense_warp", "#f0a832"],
  ["dense_weft", "#f0e442"],
  ["anomaly", "#d98ad9"],
]);
const SPARE = ["#8c9eff", "#b5d96a", "#ffab91", "#80deea", "#bcaaa4"];

const formats = new Map();
function cached(key, make) {
  if (!formats.has(key)) formats.set(key, make());
  return formats.get(key);
}

export function number(value, digits = 0) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  return (value ?? null) === null ? NONE : cached(digits, () => new Intl.NumberFormat(locale, options)).format(value);
}

export const metres = (mm, digits = 2) => ((mm ?? null) === null ? NONE : `${number(mm / 1000, digits)} m`);
export const millimetres = (mm, digits = 1) => ((mm ?? null) === null ? NONE : `${number(mm, digits)} mm`);

/** 2027-01-31 06:00:00, which reads the same in every language. */
export function moment(time) {
  const options = { timeZone: session.plant.time_zone, dateStyle: "short", timeStyle: "medium" };
  return time ? cached(options.timeZone, () => new Intl.DateTimeFormat("sv-SE", options)).format(new Date(time)) : NONE;
}

export const clock = (time) => moment(time).slice(-8);
export const rollName = (id, name) => name || t("roll.numbered", { id });

/** Nothing at a station. */
export const stationTag = ({ station }) => station && h("span.tag.station-tag", { title: station }, station);

export function classColour(name) {
  const own = session.plant.classes.filter((other) => !COLOURS.has(other));
  return COLOURS.get(name) ?? SPARE.at(own.indexOf(name) % SPARE.length);
}

export const classLabel = (name) =>
  h("span", null, h("span.swatch", { style: { background: classColour(name) } }), term("class", name));
