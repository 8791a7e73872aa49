// Teaching a recipe from the material that is passing.

import { post } from "../lib/api.js";
import { ask } from "../lib/dialogs.js";
import { h, put } from "../lib/dom.js";
import { metres } from "../lib/format.js";
import { latest } from "../lib/live.js";
import { t } from "../lib/words.js";
import { activate } from "./recipes.js";

/** The service answers only at the end, so what can be shown is the time and the material gone by. */
async function learn(lesson, progress) {
  const [startedMs, startMm] = [performance.now(), latest.status?.position_mm];
  const line = h("p.muted");
  const tell = () => {
    const length = metres(Math.abs(latest.status?.position_mm - startMm) || 0);
    put(line, t("teach.progress", { seconds: Math.round((performance.now() - startedMs) / 1000), length }));
  };
  const timer = setInterval(tell, 500);
  tell();
  put(progress, h("progress"), line);
  try {
    return await post("/recipes/teach", lesson);
  } finally {
    clearInterval(timer);
    put(progress);
  }
}

function showLesson(taught) {
  const list = (title, items) =>
    items.length > 0 && [
      h("h2", null, title),
      h(
        "ul",
        { lang: "en" },
        items.map((item) => h("li", null, item)),
      ),
    ];
  const facts = { material: taught.material, frames: taught.frames, length: metres(taught.length_mm) };
  return ask({
    title: t("teach.done", { name: taught.name }),
    text: [
      h("p", null, t("teach.facts", facts)),
      list(
        t("teach.suspects"),
        taught.suspects.map(({ name, why }) => `${name}: ${why}`),
      ),
      list(t("teach.notes"), taught.notes),
      h("p", null, t("teach.shelved", { number: taught.number })),
    ],
    action: t("recipe.activate"),
    cancel: t("teach.later"),
    submit: () => activate(taught.number),
  });
}

export function teachRecipe() {
  const progress = h(".stack", { role: "status" });
  const cameras = (latest.status?.cameras ?? [])
    .filter((camera) => camera.state !== "outside")
    .map(({ name }) => [name, name]);
  const middle = cameras[Math.floor((cameras.length - 1) / 2)]?.[0];
  const amount = (name, value, min, max, step) => ({
    name,
    label: t(`teach.${name}`),
    type: "number",
    required: true,
    value,
    min,
    max,
    step,
  });
  return ask({
    title: t("teach.title"),
    text: t("teach.text"),
    fields: [
      { name: "name", label: t("teach.name"), required: true, maxlength: 200 },
      ...(cameras.length ? [{ name: "camera", label: t("line.camera"), options: cameras, value: middle }] : []),
      amount("frames", 12, 5, 50, 1),
      amount("false_alarm_pct", 1, 0.001, 20, "any"),
      amount("timeout_s", 45, 1, 600, 1),
    ],
    below: progress,
    action: t("teach.start"),
    // A lesson goes on when its dialog is closed, and its result is still shown.
    submit: async (lesson) => void showLesson(await learn(lesson, progress)),
  });
}
