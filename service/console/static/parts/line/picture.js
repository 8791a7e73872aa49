// The camera's latest frame, with what was found in it.

import { get } from "../../lib/api.js";
import { h, say } from "../../lib/dom.js";
import { classColour, clock } from "../../lib/format.js";
import { refresher } from "../../lib/fresh.js";
import { latest, listen } from "../../lib/live.js";
import { t, term } from "../../lib/words.js";
import { cameraChoice } from "./cameras.js";

const GAP_MS = 300;
const OLD_S = 5;
const LEAST_PX = 960; // so that labels stay sharp over a small frame
const MAX_LABELS = 12;
const LABEL_PX = 34;

/** Not an <img>: the browser would keep each address in its cache. */
function decode(url) {
  const text = atob(url.slice(url.indexOf(",") + 1));
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return createImageBitmap(new Blob([bytes]));
}

function outline(pen, finding, scale) {
  const [left, top, right, bottom] = finding.box_px.map((px) => px * scale);
  for (const [colour, widthPx] of [
    ["#000", 7],
    [classColour(finding.class), 4],
  ]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: widthPx }).strokeRect(
      left,
      top,
      right - left,
      bottom - top,
    );
  }
}

/** A name that would lie on an earlier one is left out. */
function name(pen, findings, scale) {
  const taken = [];
  pen.font = "600 24px system-ui, sans-serif";
  for (const finding of findings.slice(0, MAX_LABELS)) {
    const text = term("class", finding.class);
    const width = pen.measureText(text).width + 16;
    const x = Math.max(0, Math.min(finding.box_px[0] * scale - 2, pen.canvas.width - width));
    const y = Math.max(0, finding.box_px[1] * scale - LABEL_PX);
    if (taken.some((one) => x < one.x + one.width && one.x < x + width && Math.abs(y - one.y) < LABEL_PX))
      continue;
    taken.push({ x, y, width });
    pen.fillStyle = classColour(finding.class);
    pen.fillRect(x, y, width, LABEL_PX);
    pen.fillStyle = "#000";
    pen.fillText(text, x + 8, y + 25);
  }
}

async function draw(canvas, picture) {
  const layers = await Promise.all([picture.image, picture.heat].filter(Boolean).map(decode));
  const width = Math.max(layers[0].width, LEAST_PX);
  const scale = width / picture.size_px[0];
  const height = Math.round(picture.size_px[1] * scale);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  for (const layer of layers) (pen.drawImage(layer, 0, 0, width, height), layer.close());
  if (picture.verdict !== "uninspectable") {
    const [from, to] = picture.seen_px.map((px) => px * scale);
    pen.fillStyle = "rgb(13 17 23 / 65%)";
    pen.fillRect(0, 0, from, height);
    pen.fillRect(to, 0, width - to, height);
  }
  for (const finding of picture.findings) outline(pen, finding, scale);
  name(pen, picture.findings, scale);
}

export function livePicture(signal) {
  const canvas = h("canvas", { role: "img", "aria-label": t("line.picture"), hidden: true });
  const caption = h("span.tag", null, t("line.no_picture"));
  const refresh = refresher(load, signal, GAP_MS);
  const cameras = cameraChoice(refresh);
  const element = h("section.card.picture", null, canvas, caption, cameras.element);
  let [shown, answeredMs] = [null, 0];

  async function load() {
    const query = { after: shown?.frame, camera: cameras.chosen() };
    const picture = await get("/live", query, AbortSignal.timeout(1000 * OLD_S));
    if (picture?.image) await draw(canvas, picture);
    [shown, answeredMs] = [picture, performance.now()];
    label();
  }

  function label() {
    cameras.update(shown?.camera);
    canvas.hidden = !shown;
    if (!shown) return say(caption, t("line.no_picture"));
    const old = !latest.connected || shown.age_s + (performance.now() - answeredMs) / 1000 > OLD_S;
    element.classList.toggle("old", old);
    say(caption, old ? t("line.picture_from", { time: clock(shown.taken) }) : t("line.picture"));
  }

  // Asked for in step with the status, so that a hidden tab asks for none.
  listen("status", refresh, signal);
  listen("status", label, signal);
  listen("link", label, signal);
  return element;
}
