// One alarm, as the line's screen and the list show it.

import { post, send } from "../lib/api.js";
import { reporting } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { metres, moment, stationTag } from "../lib/format.js";
import { atPlant, may } from "../lib/session.js";
import { language, t, term } from "../lib/words.js";

const ORDER = ["fault", "warning", "quality"];

/** What nobody has seen comes first, then the gravest. */
export const byUrgency = (one, other) =>
  Boolean(one.acknowledged) - Boolean(other.acknowledged) ||
  ORDER.indexOf(one.severity) - ORDER.indexOf(other.severity);

export const alarmKey = (alarm) =>
  [alarm.id, alarm.message, alarm.acknowledged, alarm.cleared, alarm.times].join();

export const acknowledge = (alarm) => post(`/alarms/${encodeURIComponent(alarm.id)}/acknowledge`);

function acknowledgement(alarm, done) {
  if (alarm.kind === "stop_requested" && !alarm.cleared && !atPlant()) {
    const onclick = reporting(async () => {
      await send("DELETE", "/stop-request");
      done(await acknowledge(alarm));
    });
    return h("button.primary", { onclick, disabled: !may("operator") }, t("alarms.clear_stop"));
  }
  if (alarm.acknowledged)
    return h("span.muted.seen", null, t("alarms.acknowledged", { who: alarm.acknowledged_by }));
  if (atPlant()) return h("span.muted.seen", null, t("plant.unacknowledged"));
  const onclick = reporting(async () => done(await acknowledge(alarm)));
  return h("button", { onclick, disabled: !may("operator") }, t("alarms.acknowledge"));
}

/** The service words its messages, which hold the figures, in English. Other languages get the advice too. */
export function alarmRow(alarm, acknowledged, rollLink) {
  const { kind, severity, message, raised, cleared, times, roll_id: rollId } = alarm;
  const title = h(
    "",
    null,
    alarm.station && [stationTag(alarm), " "],
    h("strong", null, term("alarm", kind)),
    " ",
    h("span.tag", null, term("severity", severity)),
  );
  const text = h(
    ".text",
    null,
    title,
    language !== "en" && h("", null, term("advice", kind)),
    h(".muted.message", { lang: "en" }, message),
  );
  const when = h(
    ".when",
    null,
    moment(raised),
    cleared && h(".muted", null, t("alarms.until", { time: moment(cleared) })),
  );
  const roll = rollId && rollLink?.(rollId);
  const where = h(
    ".where",
    null,
    roll,
    h(".muted", null, metres(alarm.along_mm), times > 1 && ` · ${t("alarms.times", { count: times })}`),
  );
  return h(
    `.alarm.${severity}`,
    { "data-kind": kind },
    text,
    when,
    where,
    h(".answer", null, acknowledgement(alarm, acknowledged)),
  );
}
