// One station on the plant's home page.

import { h, put } from "../../lib/dom.js";
import { moment, number, rollName } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { t, term } from "../../lib/words.js";
import { icon } from "../icons.js";

const SHOWN_ALARMS = 3;
const ICONS = { silent: "unplugged", fault: "blind", stopped: "stop", warning: "alert", ok: "tick" };

/** The state in a word, and why. */
function wording({ state, reason_code: code, heard }) {
  if (state === "silent" || state === "stopped")
    return [t(`plant.${state}`), t("plant.last_heard", { time: moment(heard) })];
  if (state === "inspecting" || state === "idle") return [t(`state.${state}`), ""];
  const faulty = state === "fault" || state === "uninspectable";
  return [t("state.blind"), term(faulty ? "alarm" : "why", code ?? state)];
}

const figure = (label, value) => h("", null, h("dt", null, t(label)), h("dd", null, value));

function contents(station, fresh) {
  const { name, health, roll, recent, alarms, waiting } = station;
  const [word, why] = fresh ? wording(station) : [t("plant.unknown"), ""];
  const sign = !fresh ? "unplugged" : health === "ok" && station.state === "idle" ? "pause" : ICONS[health];
  const at = (path) => ({ href: link(path, { station: name }) });
  const position = number(station.position_mm === null ? null : station.position_mm / 1000, 1);
  const more = alarms.length - SHOWN_ALARMS;
  return [
    h(
      "header",
      null,
      h(".row", null, h("h1", null, name), h("span.station-line", null, station.line)),
      h(".word", null, icon(sign), word),
      h(".why", null, why),
    ),
    h(
      "dl.station-figures",
      null,
      figure("plant.position", `${station.approximate ? "≈ " : ""}${position}`),
      figure("plant.recent", h("a", at("/defects"), number(recent.defects))),
      figure("plant.density", h("a", at("/statistics"), number(recent.per_m2, 1))),
    ),
    h(
      "dl.station-facts",
      null,
      figure("plant.roll", roll ? h("a", { href: `#/rolls/${roll.id}` }, rollName(roll.id, roll.name)) : number(null)),
      figure("plant.recipe", station.recipe ?? number(null)),
      figure("plant.waiting", h(station.behind ? "span.behind" : "span", null, number(waiting))),
    ),
    alarms.length > 0 &&
      h(
        "a.row.station-alarms",
        at("/alarms"),
        alarms.slice(0, SHOWN_ALARMS).map((alarm) => {
          const tone = alarm.severity === "fault" ? "bad" : "warn";
          return h(`span.tag.${tone}`, { title: alarm.message }, term("alarm", alarm.kind));
        }),
        more > 0 && h("span.tag", null, `+${more}`),
      ),
  ];
}

export function stationCard() {
  const element = h("section.card.station");
  let shown;
  element.fill = (station, fresh) => {
    if (shown === (shown = JSON.stringify([station, fresh]))) return;
    Object.assign(element.dataset, { health: fresh ? station.health : "unknown", running: station.state });
    const parts = contents(station, fresh).filter(Boolean);
    // Only what has changed, so that a link stays under the finger.
    if (parts.length !== element.children.length) return put(element, parts);
    parts.forEach((part, place) => part.isEqualNode(element.children[place]) || element.children[place].replaceWith(part));
  };
  return element;
}
