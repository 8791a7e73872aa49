// The alarms that are active at the plant's stations, as far as they have arrived.

import { everything } from "../../lib/api.js";
import { h, putEach, say } from "../../lib/dom.js";
import { refresher } from "../../lib/fresh.js";
import { t } from "../../lib/words.js";
import { alarmKey, alarmRow, byUrgency } from "../alarm.js";

export function plantAlarms(signal, rollLink, station) {
  const [count, list] = [h("h2", null, t("alarms.active")), h(".alarms")];
  refresher(async () => {
    const alarms = (await everything("/alarms", { active: true, station }, signal)).sort(byUrgency);
    say(count, `${t("alarms.active")}${alarms.length ? ` · ${alarms.length}` : ""}`);
    list.dataset.empty = t("alarms.none_active");
    putEach(list, alarms, alarmKey, (alarm) => alarmRow(alarm, null, rollLink));
  }, signal)();
  return h("section.card.active", null, count, list);
}
