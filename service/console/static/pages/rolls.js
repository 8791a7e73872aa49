// Every roll, newest first.

import { h, put, putEach, say } from "../lib/dom.js";
import { moment, number, rollName, stationTag } from "../lib/format.js";
import { go } from "../lib/route.js";
import { t } from "../lib/words.js";
import { paged } from "../parts/paged.js";
import { stationChoice } from "../parts/plant/choice.js";
import { coverageOf, lengthOf, outcomeTag, stateTags, table } from "../parts/roll/facts.js";

const HEADINGS = [
  "roll.name",
  "roll.order",
  "roll.lot",
  "roll.opened",
  "#roll.length",
  "#roll.defects",
  "#roll.coverage",
  "roll.state",
  "roll.released_grade",
];
const FIGURES = [lengthOf, (roll) => number(roll.defect_count), coverageOf];

const keyOf = ({ id, name, order, lot, opened, closed, hold, report, arrived }) =>
  JSON.stringify([id, name, order, lot, opened, closed, hold, report, arrived]);

function row(roll) {
  const { report } = roll;
  const cells = (...contents) => contents.map((content) => h("td", null, content));
  return h(
    "tr",
    { onclick: (event) => event.target.closest("a") || go(`/rolls/${roll.id}`) },
    cells(
      [stationTag(roll), h("a", { href: `#/rolls/${roll.id}` }, rollName(roll.id, roll.name))],
      roll.order,
      roll.lot,
      moment(roll.opened).slice(0, -3),
    ),
    FIGURES.map(() => h("td.number")),
    cells(
      stateTags(roll),
      report && [
        outcomeTag(report.outcome, report.grade),
        " ",
        h("span.muted", null, t("report.numbered", report)),
      ],
    ),
  );
}

export function show(root, { values: { station }, signal }) {
  const list = table(HEADINGS, []);
  const body = list.querySelector("tbody");

  function showRolls(rolls) {
    putEach(body, rolls, keyOf, row);
    rolls.forEach((roll, place) => {
      const cells = body.children[place].querySelectorAll(".number");
      FIGURES.forEach((figure, column) => say(cells[column], figure(roll)));
      cells[2].classList.toggle("short", roll.uninspected_mm > 0);
    });
  }

  const { more } = paged({
    path: "/rolls",
    values: { station },
    event: "roll",
    keeps: (roll) => !roll.joined_into,
    rank: (roll) => Date.parse(roll.opened),
    show: showRolls,
    signal,
  });
  const choice = stationChoice("/rolls", { station });
  put(root, choice && h(".row.station-choice", null, choice), h("section.card.stack.roll-list", null, list, more));
}
