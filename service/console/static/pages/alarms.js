// Active alarms, and those that have cleared.

import { get } from "../lib/api.js";
import { field } from "../lib/dialogs.js";
import { h, put, putEach, say } from "../lib/dom.js";
import { rollName } from "../lib/format.js";
import { go } from "../lib/route.js";
import { atPlant } from "../lib/session.js";
import { t, termsOf } from "../lib/words.js";
import { activeAlarms } from "../parts/active-alarms.js";
import { alarmKey, alarmRow } from "../parts/alarm.js";
import { paged } from "../parts/paged.js";
import { plantAlarms } from "../parts/plant/active-alarms.js";
import { stationChoice } from "../parts/plant/choice.js";

const NO_ALARMS = ["restart", "source_silent", "stalled"]; // reasons that are worded like alarms

/** An alarm has only its roll's number, which stands until the name has come. */
function rollLinks(signal) {
  const rolls = new Map();
  return (id) => {
    const link = h("a", { href: `#/rolls/${id}` }, rollName(id));
    if (!rolls.has(id))
      rolls.set(
        id,
        get(`/rolls/${id}`, {}, signal).catch(() => null),
      );
    rolls.get(id).then((roll) => say(link, rollName(id, roll?.name)));
    return link;
  };
}

export function show(root, { values: { kind, station }, signal }) {
  const rollLink = rollLinks(signal);
  const list = h(".alarms");
  const { more, take } = paged({
    path: "/alarms",
    values: { active: false, kind, station },
    event: "alarm",
    keeps: (alarm) => !alarm.active && (!kind || alarm.kind === kind),
    rank: (alarm) => Date.parse(alarm.raised),
    show(alarms) {
      list.dataset.empty = t("alarms.none_past");
      putEach(list, alarms, alarmKey, (alarm) => alarmRow(alarm, take, rollLink));
    },
    signal,
  });
  const options = [
    ["", t("alarms.any_kind")],
    ...termsOf("alarm").filter(([name]) => !NO_ALARMS.includes(name)),
  ];
  const choice = field({
    label: t("alarms.kind"),
    options,
    value: kind ?? "",
    onchange: (event) => go("/alarms", { kind: event.target.value, station }),
  });
  root.classList.add("alarm-page");
  put(
    root,
    atPlant()
      ? [h(".row.station-choice", null, stationChoice("/alarms", { kind, station })), plantAlarms(signal, rollLink, station)]
      : activeAlarms(signal, rollLink),
    h(
      "section.card.stack.past",
      null,
      h(".row", null, h("h2.grow", null, t("alarms.past")), choice),
      list,
      more,
    ),
  );
}
