// What the list of rolls and a roll's page both say of one.

import { h } from "../../lib/dom.js";
import { metres, number } from "../../lib/format.js";
import { t } from "../../lib/words.js";

export const TONES = { pass: "good", fail: "bad", withheld: "warn" };

/** The default rules have one grade, which is named pass. */
export const outcomeText = (outcome, name) =>
  [t(`outcome.${outcome}`), name !== "pass" && name].filter(Boolean).join(" · ");
export const outcomeTag = (outcome, name) =>
  h(`span.tag.${TONES[outcome]}`, null, outcomeText(outcome, name));

export const lengthOf = (roll) => `${roll.length_known && roll.arrived ? "" : "≈ "}${metres(roll.length_mm)}`;

/** Rounded down, so that a roll with any gap never reads as 100%. */
export function coverageOf({ length_mm, uninspected_mm, length_known, arrived }) {
  const share = arrived && length_mm > 0 ? Math.floor(1000 * (1 - uninspected_mm / length_mm)) / 10 : null;
  return share === null ? number(null) : `${length_known ? "" : "≈ "}${number(share, 1)}%`;
}

export const stateTags = (roll) => [
  !roll.closed && h("span.tag.running", null, t("roll.open")),
  !roll.arrived && h("span.tag.warn", { title: t("plant.arriving_why") }, t("plant.arriving")),
  roll.closed &&
    roll.arrived &&
    !roll.hold &&
    h("span.tag.muted", null, t(roll.report ? "roll.released" : "roll.finished")),
  roll.hold && h("span.tag.warn", { title: roll.hold.reason }, t("roll.held")),
];

export const facts = (pairs) =>
  h(
    "dl.roll-facts",
    null,
    pairs.map(([label, value]) => h("", null, h("dt", null, t(label)), h("dd", null, value ?? number(null)))),
  );

/** Headings that start with # are of figures. */
export function table(headings, rows) {
  const cell = (tag, place, content) =>
    h(headings[place].startsWith("#") ? `${tag}.number` : tag, null, content);
  const head = h(
    "tr",
    null,
    headings.map((heading, place) => cell("th", place, heading && t(heading.replace("#", "")))),
  );
  return h(
    ".scroll",
    null,
    h(
      "table",
      null,
      h("thead", null, head),
      h(
        "tbody",
        null,
        rows.map((row) =>
          h(
            "tr",
            null,
            row.map((content, place) => cell("td", place, content)),
          ),
        ),
      ),
    ),
  );
}
