// One defect in the gallery or in the table. `fill` is called again whenever the defect changes.

import { h, put } from "../../lib/dom.js";
import { millimetres, moment, rollName } from "../../lib/format.js";
import { t } from "../../lib/words.js";
import { along, finding, size, stateTag } from "../defect/labels.js";
import { thumbnail } from "./thumbnail.js";

const roll = (defect) => [defect.station, rollName(defect.roll_id, defect.roll_name)].filter(Boolean).join(" · ");
const COLUMNS = {
  finding,
  state: stateTag,
  seen: (defect) => moment(defect.first_seen),
  roll,
  lot: (defect) => defect.lot,
  along,
  across: (defect) => millimetres(defect.across_mm),
  size,
  note: (defect) => defect.review?.note,
};

export const tableHead = () =>
  h(
    ".cell.cell-head",
    { "aria-hidden": "true" },
    h("div"),
    h("div"),
    h(
      ".cell-facts",
      null,
      Object.keys(COLUMNS).map((name) => h(`.of-${name}`, null, t(`column.${name}`))),
    ),
  );

const FACTS = {
  table: (defect) => Object.entries(COLUMNS).map(([name, show]) => h(`.of-${name}`, null, show(defect))),
  gallery: (defect) => [
    h(".of-state", null, stateTag(defect)),
    h(".of-finding", null, finding(defect)),
    h(".cell-pair", null, h("span", null, roll(defect)), h("span", null, along(defect))),
    h(".cell-pair", null, h("span", null, moment(defect.first_seen).slice(5, 16)), h("span", null, size(defect))),
  ],
};

export function cell(defect, view, href, signal) {
  const [facts, open] = [
    h(".cell-facts"),
    h("a.cell-open", { href, tabindex: -1, title: t("history.open"), "aria-label": t("history.open") }, "›"),
  ];
  const element = h(
    ".cell",
    { role: "option", "data-id": defect.id },
    h(".cell-check"),
    thumbnail(defect, signal),
    facts,
    open,
  );
  let shown;
  element.fill = () => {
    if (shown === (shown = JSON.stringify(defect))) return;
    element.dataset.state = defect.merged_into ? "merged" : defect.review_state;
    element.title = [roll(defect), defect.review?.note].filter(Boolean).join("\n");
    put(facts, FACTS[view](defect));
  };
  return element;
}
