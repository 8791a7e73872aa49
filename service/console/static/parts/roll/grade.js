// A roll's grade, and why.

import { h } from "../../lib/dom.js";
import { metres, millimetres, number } from "../../lib/format.js";
import { t, term } from "../../lib/words.js";
import { TONES, outcomeText } from "./facts.js";

function worded({ code, values }, { rules: { method, default: strictest }, defects }) {
  if (strictest && code.endsWith("_limit"))
    return t(defects ? "grade.found" : "grade.none_found", { count: number(defects) });
  const shown = {
    ...values,
    unit: t(`unit.${method}`),
    class: term("class", values.class),
    value: number(values.value, 2),
  };
  for (const name of ["length", "allowed"]) shown[name] = metres(values[`${name}_mm`], 3);
  return t(`grade.${code}`, shown);
}

export function gradeOf(grade) {
  const { outcome, name, provisional, reasons, rules } = grade;
  const limits = rules.grades.map((one) => `${one.name} ≤ ${one.limit}`).join(" · ");
  const missed = Object.entries(grade.uninspected_by_camera_mm).map(([name, mm]) =>
    `${name} ${metres(mm, 3)}`.replaceAll(" ", "\u00a0"),
  );
  return [
    h(
      `.outcome.${TONES[outcome]}`,
      null,
      outcomeText(outcome, name),
      provisional && h("small", null, t("grade.so_far")),
    ),
    h(
      "ul",
      null,
      reasons.map((reason) => h("li", null, worded(reason, grade))),
    ),
    missed.length > 0 && h(".muted", null, t("grade.by_camera", { lengths: missed.join(" · ") })),
    !rules.default &&
      h(".muted", null, t("grade.rules", { recipe: rules.recipe, limits, unit: t(`unit.${rules.method}`) })),
    h(".muted", null, t("grade.strip", { width: millimetres(grade.seen_width_mm, 0) })),
  ];
}
