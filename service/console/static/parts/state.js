// The one state that the line is in, as a word, an icon and a colour.

import { latest } from "../lib/live.js";
import { t, term } from "../lib/words.js";

const ICONS = {
  inspecting: "tick",
  defect: "alert",
  idle: "pause",
  blind: "blind",
  waiting: "wait",
  lost: "unplugged",
};

function judge({ connected, status }) {
  if (!connected) return ["lost", t("state.lost_why")];
  const { state, reason_code: code, defect, storage } = status;
  if (state === "fault" || state === "uninspectable") {
    const cameras = status.cameras ?? [];
    const names = cameras.filter((camera) => camera.reason_code === code).map((camera) => camera.name);
    const which = names.length < cameras.length && names.join(", ");
    return ["blind", [term("alarm", code), which].filter(Boolean).join(" · "), term("advice", code)];
  }
  if (state !== "inspecting" && state !== "idle") return ["waiting", term("why", code ?? state)];
  if (storage.error) return ["blind", term("alarm", "storage"), term("advice", "storage")];
  if (defect) return ["defect", defect.classes.map((name) => term("class", name)).join(" · ")];
  return [state, t(state === "idle" ? "why.standing" : "state.inspecting_why")];
}

/** With no word while all is well. */
export function plantState() {
  const { connected, status } = latest;
  if (!connected) return { name: "lost", word: t("state.lost") };
  if (!status.stations) return { name: "lost", word: t("plant.database_away") };
  const count = status.stations.silent + status.stations.fault;
  return { name: "blind", word: count ? t("plant.troubled", { count }) : "" };
}

export function lineState() {
  const [name, why, advice = ""] = judge(latest);
  return { name, icon: ICONS[name], word: t(`state.${name}`), why, advice };
}
