// One roll: its facts, grade, map, cut plan, marks and reports.

import { everything, get } from "../lib/api.js";
import { reporting } from "../lib/dialogs.js";
import { h, put } from "../lib/dom.js";
import { metres, millimetres, moment, number, rollName, stationTag } from "../lib/format.js";
import { refresher } from "../lib/fresh.js";
import { calm, listen } from "../lib/live.js";
import { link } from "../lib/route.js";
import { atPlant, may } from "../lib/session.js";
import { t } from "../lib/words.js";
import { rollMap } from "../parts/roll-map.js";
import { cutPlan } from "../parts/roll/cut-plan.js";
import { anchorRoll, holdRoll, joinRolls, releaseRoll, renameRoll, splitRoll } from "../parts/roll/edits.js";
import { coverageOf, facts, lengthOf, stateTags } from "../parts/roll/facts.js";
import { gradeOf } from "../parts/roll/grade.js";
import { files, marksOf, reportsOf } from "../parts/roll/records.js";

const AT_THE_PLANT = ["edit.hold", "edit.release"]; // every other edit is made at the station
const REGRADE_MS = 10_000; // an open roll changes every second, and grading reads all of it

const factsOf = (roll) =>
  facts([
    ["roll.length", lengthOf(roll)],
    ["roll.defects", number(roll.defect_count)],
    ["roll.coverage", coverageOf(roll)],
    ["roll.uninspected", metres(roll.uninspected_mm, 3)],
    ["roll.order", roll.order],
    ["roll.lot", roll.lot],
    ["roll.width", millimetres(roll.width_mm, 0)],
    ["roll.seen", millimetres(roll.seen_width_mm, 0)],
    ["roll.opened", moment(roll.opened)],
    ["roll.closed", moment(roll.closed)],
  ]);

/** Builds anew only if `data` has changed, so that a button stays under the finger. */
function fill(element, data, build) {
  if (element.shown !== JSON.stringify(data)) put(element, build());
  element.shown = JSON.stringify(data);
}

export async function show(root, { id: given, values, signal }) {
  const [id, path] = [Number(given), `/rolls/${given}`];
  let roll = await get(path, {}, signal);
  const absorbed = () => roll.joined_into && (location.replace(link(`/rolls/${roll.joined_into}`)), true);
  if (absorbed()) return;
  const [head, hold, summary, grade, marks, reports] = [
    h(".row.roll-head"),
    h(""),
    h(""),
    h(".stack"),
    h(".stack"),
    h(".stack"),
  ];
  const map = rollMap(id, signal);
  const plan = cutPlan(id, values, map.showPieces, signal);

  function button(label, role, act, kind = "") {
    if (atPlant() && !AT_THE_PLANT.includes(label)) return null;
    const title = !may(role) && t("session.needs_role", { role: t(`role.${role}`) });
    const onclick = reporting(async () => (await act(roll)) !== undefined && refreshAll());
    return h(`button${kind}`, { onclick, title, disabled: !may(role) }, t(label));
  }

  function showRoll() {
    const editor = roll.closed ? "qa" : "operator";
    fill(head, [roll.name, roll.closed, roll.hold, roll.report, roll.arrived], () => [
      h(
        ".row.grow",
        null,
        stationTag(roll),
        h("h1", null, rollName(id, roll.name)),
        stateTags(roll),
        roll.station && h("span.muted", null, t("plant.at_station", { id: roll.station_roll_id })),
      ),
      button("edit.rename", editor, renameRoll),
      button("edit.anchor", editor, anchorRoll),
      button("edit.split", "qa", splitRoll),
      roll.closed && button("edit.join", "qa", joinRolls),
      !roll.hold && button("edit.hold", "qa", holdRoll),
      (roll.closed ? roll.arrived : roll.hold) &&
        button("edit.release", "qa", releaseRoll, roll.report && !roll.hold ? "" : ".primary"),
    ]);
    hold.hidden = !roll.hold;
    put(
      hold,
      roll.hold &&
        h(
          ".notice",
          null,
          t("roll.held_by", { who: roll.hold.by, time: moment(roll.hold.since) }),
          roll.hold.reason,
        ),
    );
    put(summary, factsOf(roll));
  }

  const refresh = refresher(async () => {
    roll = await get(path, {}, signal);
    if (absorbed()) return;
    showRoll();
    const [graded, marked, released] = await Promise.all([
      get(`${path}/grade`, {}, signal),
      ...["marks", "reports"].map((list) => everything(`${path}/${list}`, {}, signal)),
    ]);
    const outdated =
      released.length > 0 && !roll.hold && (await get(`${path}/report`, {}, signal)).provisional;
    fill(grade, graded, () => gradeOf(graded));
    fill(marks, [marked, roll.closed], () => marksOf(marked, button, roll.closed ? "qa" : "operator"));
    fill(reports, [released, outdated], () => reportsOf(released, outdated));
  }, signal);
  calm(() => get(path, {}, signal), signal);
  const refreshAll = () => (refresh(), plan.refresh());
  const refreshSoon = refresher(async () => refreshAll(), signal, REGRADE_MS);

  listen(
    "roll",
    (record) => {
      if (record.id !== id) return;
      roll = record;
      if (absorbed()) return;
      showRoll();
      if (roll.closed) refreshAll();
      else refreshSoon();
    },
    signal,
  );

  const card = (kind, title, ...content) =>
    h(`section.card.stack.${kind}`, null, h("h2", null, t(title)), content);
  const links = ["defects", "statistics"].map((page) =>
    h("a.button", { href: link(`/${page}`, { roll_id: id }) }, t(`roll.to_${page}`)),
  );
  root.classList.add("roll-page");
  put(
    root,
    head,
    hold,
    h(
      ".pair",
      null,
      card("summary", "roll.facts", summary, h(".row", null, links)),
      card("grade", "roll.grade", grade),
    ),
    map.element,
    h(
      ".pair",
      null,
      plan.element,
      h(
        ".stack",
        null,
        card("reports", "report.title", h(".row", null, files(id)), reports),
        card("marks", "marks.title", marks),
      ),
    ),
  );
  showRoll();
  refreshAll();
}
