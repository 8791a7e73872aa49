// Which of several cameras the live picture shows. Left to itself it goes to the one with news.

import { h, putEach, say } from "../../lib/dom.js";
import { latest } from "../../lib/live.js";
import { t } from "../../lib/words.js";

export const isBlind = (camera) => camera.state === "fault" || camera.state === "uninspectable";

function remark(camera) {
  if (isBlind(camera)) return t("state.blind");
  if (camera.state === "outside") return t("line.camera_outside");
  return camera.verdict === "fail" && t("state.defect");
}

export function cameraChoice(changed) {
  const element = h("select.cameras", { "aria-label": t("line.camera"), hidden: true, onchange: changed });
  const cameras = () => latest.status?.cameras ?? [];
  let shown;

  function chosen() {
    const news = cameras().filter((camera) => camera.state === "uninspectable" || camera.verdict === "fail");
    const wanted = news.length ? news : cameras().filter((camera) => !remark(camera));
    const middle = wanted[Math.floor((wanted.length - 1) / 2)];
    return element.value || (wanted.find((camera) => camera.name === shown) ?? middle)?.name;
  }

  function update(shownName) {
    const all = cameras();
    [shown, element.hidden] = [shownName, all.length === 0];
    element.classList.toggle("troubled", all.some(isBlind));
    putEach(
      element,
      ["", ...all.map((camera) => camera.name)],
      (name) => name,
      (name) => h("option", { value: name }),
    );
    const [any, ...options] = element.options;
    say(any, t("line.camera_any", { name: shown ?? "–" }));
    all.forEach((camera, at) => say(options[at], [camera.name, remark(camera)].filter(Boolean).join(" · ")));
  }

  return { element, chosen, update };
}
