// All that is on record about one defect.

import { h } from "../../lib/dom.js";
import { classLabel, millimetres, moment, number, rollName } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { t, term } from "../../lib/words.js";
import { detailText } from "./detail.js";
import { along } from "./labels.js";

const TAGS = { confirm: "confirmed", reject: "rejected", relabel: "relabelled", reopen: "disputed" };

function card(name, facts, remark) {
  const rows = Object.entries(facts)
    .filter(([, value]) => value)
    .map(([fact, value]) => [h("dt", null, t(`fact.${fact}`)), h("dd", null, value)]);
  return h(
    "section.card",
    null,
    h("h2", null, t(`facts.${name}`)),
    h("dl.defect-facts", null, rows),
    remark && h("p.defect-remark", null, remark),
  );
}

export function facts(defect) {
  const answer = (name) => (name ? classLabel(name) : h("span.muted", null, t("fact.no_answer")));
  const found = {
    class: classLabel(defect.class),
    confidence: `${number(100 * defect.confidence)}%`,
    gauge: answer(defect.gauge_label),
    classifier: defect.net_label === "normal" ? t("fact.normal") : answer(defect.net_label),
    detail: defect.detail && detailText(defect.detail),
  };
  const place = {
    station: defect.station,
    roll: h("a", { href: link(`/rolls/${defect.roll_id}`) }, rollName(defect.roll_id, defect.roll_name)),
    lot: defect.lot,
    order: defect.order,
    along: along(defect),
    across: millimetres(defect.across_mm),
    camera: defect.camera,
    length: millimetres(defect.length_mm),
    width: millimetres(defect.width_mm),
  };
  const record = {
    first_seen: moment(defect.first_seen),
    last_seen: moment(defect.last_seen),
    recipe: defect.recipe,
    recipe_version: h("code", null, defect.recipe_version),
    model_version: h("code", null, defect.model_version),
    id: h("code", null, defect.id),
  };
  return [
    card("found", found, defect.needs_review && t("defect.disputed")),
    card("place", place, defect.approximate && t("defect.approximate")),
    card("record", record),
  ];
}

export function reviewHistory(reviews) {
  const entry = (review) => {
    const decision = h(
      `span.tag.review-${TAGS[review.decision]}`,
      null,
      t(`decision.${review.decision}`, { name: term("class", review.class) }),
    );
    const who = h("span.muted", null, `${review.reviewer ?? t("review.anonymous")} · ${moment(review.created)}`);
    return h("li", null, h(".row", null, decision, who), review.note && h("p", null, review.note));
  };
  return [
    h("h2", null, t("facts.reviews")),
    reviews.length ? h("ol.defect-reviews", null, reviews.map(entry)) : h(".muted", null, t("review.none")),
  ];
}
