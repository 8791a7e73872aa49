// A roll's marks, its reports and its files.

import { h } from "../../lib/dom.js";
import { metres, moment } from "../../lib/format.js";
import { t, term } from "../../lib/words.js";
import { downloadButton } from "../download.js";
import { markRoll, removeMark } from "./edits.js";
import { outcomeTag, table } from "./facts.js";

const PDFS = { en: "PDF English", zh: "PDF 中文" };

const pdfButtons = (path, stem) =>
  Object.entries(PDFS).map(([lang, label]) => downloadButton(label, path, { lang }, `${stem}-${lang}.pdf`));

export const files = (id) => [
  pdfButtons(`/rolls/${id}/report.pdf`, `roll-${id}`),
  downloadButton(t("report.csv"), "/defects.csv", { roll_id: id }, `roll-${id}-defects.csv`),
];

export function reportsOf(reports, outdated) {
  if (!reports.length) return h(".muted", null, t("report.none"));
  const row = (report) => [
    [
      t("report.numbered", report),
      report.station_number && h(".muted", null, t("plant.report_at_station", report)),
      report.superseded_by && h(".muted", null, t("report.superseded", report)),
    ],
    outcomeTag(report.outcome, report.grade),
    [moment(report.released), h(".muted", null, report.released_by)],
    h(".row", null, pdfButtons(`/reports/${report.number}/pdf`, `report-${report.number}`)),
  ];
  return [
    outdated && h(".notice", null, t("report.outdated", reports[0])),
    table(["report.report", "roll.grade", "report.released", ""], reports.map(row)),
  ];
}

/** `button(label, role, act)` makes a button that acts on the roll. */
export function marksOf(marks, button, role) {
  const row = (mark) => [
    [term("mark", mark.kind), mark.note && h(".muted", null, mark.note)],
    `${metres(mark.along_from_mm)} – ${metres(mark.along_to_mm)}`,
    [moment(mark.created), h(".muted", null, mark.created_by)],
    button("edit.remove", role, () => removeMark(mark)),
  ];
  return [
    marks.length
      ? table(["marks.mark", "marks.place", "marks.made", ""], marks.map(row))
      : h(".muted", null, t("marks.none")),
    h(
      ".row",
      null,
      ["leader", "splice"].map((kind) => button(`edit.${kind}`, role, markRoll(kind))),
    ),
  ];
}
