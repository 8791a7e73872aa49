// Draws a roll: along it from left to right, and across it from the top down.

import { classColour, number } from "../../lib/format.js";
import { t, term } from "../../lib/words.js";
import { roundStep } from "../charts/axes.js";

const MARGIN_PX = { left: 64, right: 8, top: 26, bottom: 28 };
const INK = {
  mesh: "#232d39",
  rule: "#3a4757",
  text: "#9aa8b8",
  bright: "#e9eef4",
  gap: "#ffb224",
  piece: "#35c275",
  mark: "#8c9eff",
};
const REJECTED = "#66727f";
const TICK_PX = 130;

/** Millimetres to pixels, for a canvas of this size. */
export function frameOf(view, [fromMm, toMm], widthPx, heightPx) {
  const { left, top } = MARGIN_PX;
  const [width, height] = [widthPx - left - MARGIN_PX.right, heightPx - top - MARGIN_PX.bottom];
  const [alongPx, acrossPx] = [width / view.spanMm, height / (toMm - fromMm)];
  const x = (mm) => left + (mm - view.fromMm) * alongPx;
  const y = (mm) => top + (mm - fromMm) * acrossPx;
  return { left, top, width, height, x, y, view, acrossMm: [fromMm, toMm] };
}

function* ticks(fromMm, spanMm, count) {
  const step = roundStep(spanMm / count);
  for (let at = Math.ceil(fromMm / step); at * step <= fromMm + spanMm; at++) yield [at * step, step];
}

function paintAxes(pen, { left, top, width, height, x, y, view, acrossMm }) {
  pen.textAlign = "center";
  for (const [mm, step] of ticks(view.fromMm, view.spanMm, width / TICK_PX)) {
    pen.fillStyle = INK.rule;
    pen.fillRect(Math.round(x(mm)), top, 1, height + 5);
    pen.fillStyle = INK.text;
    const text = `${number(mm / 1000, Math.max(0, 3 - Math.floor(Math.log10(step))))} m`;
    pen.fillText(text, Math.min(x(mm), left + width - pen.measureText(text).width / 2), top + height + 18);
  }
  pen.textAlign = "right";
  for (const [mm] of ticks(acrossMm[0], acrossMm[1] - acrossMm[0], height / 40))
    pen.fillText(acrossMm[1] < 1000 ? `${number(mm)} mm` : `${number(mm / 1000, 1)} m`, left - 6, y(mm));
}

let hatch;
function hatching(pen) {
  if (hatch) return hatch;
  const tile = new OffscreenCanvas(10, 10).getContext("2d");
  Object.assign(tile, { fillStyle: "#2b2413", strokeStyle: "#b8862b", lineWidth: 2 });
  tile.fillRect(0, 0, 10, 10);
  tile.stroke(new Path2D("M-5 5L5-5M0 10L10 0M5 15L15 5"));
  return (hatch = pen.createPattern(tile.canvas, "repeat"));
}

/** Gives [item, x, width] for each that shows. However short it is, it shows. */
function* showing(items, { left, width, x }, leastPx) {
  for (const item of items) {
    const [from, to] = [
      Math.max(x(item.along_from_mm), left - 9),
      Math.min(x(item.along_to_mm), left + width + 9),
    ];
    const size = Math.max(to - from, leastPx);
    if (to >= from) yield [item, (from + to - size) / 2, size];
  }
}

function caption(pen, text, colour, from, size, at) {
  pen.fillStyle = colour;
  if (pen.measureText(text).width + 6 < size) pen.fillText(text, from + size / 2, at);
}

function paintStretches(pen, frame, { gaps, marks, pieces }) {
  const { top, height } = frame;
  pen.textAlign = "center";
  pen.fillStyle = hatching(pen);
  for (const [gap, from, size] of showing(gaps, frame, 3)) {
    for (const [y0, y1] of (gap.strips ?? [frame.acrossMm]).map((strip) => strip.map(frame.y))) {
      const tall = Math.max(y1 - y0, 3);
      pen.fillRect(from, (y0 + y1 - tall) / 2, size, tall);
    }
  }
  pen.fillStyle = INK.gap; // below the roll too, where no crowd of defects hides it
  for (const [, from, size] of showing(gaps, frame, 3)) pen.fillRect(from, top + height + 1, size, 6);
  for (const [piece, from, size] of showing(pieces, frame, 1)) {
    pen.fillStyle = `${INK.piece}26`;
    pen.fillRect(from, top, size, height);
    pen.fillStyle = INK.piece;
    pen.fillRect(from, top - 22, Math.max(size - 1, 1), 19);
    caption(pen, piece.title, "#04150b", from, size, top - 12);
  }
  for (const [mark, from, size] of showing(marks, frame, 3)) {
    pen.fillStyle = size > 9 ? `${INK.mark}55` : INK.mark;
    pen.fillRect(from, top, size, height);
    const text = term("mark", mark.kind);
    const tagPx = pen.measureText(text).width + 12;
    const at = Math.max(frame.left, from + (size - tagPx) / 2);
    pen.fillStyle = INK.mark;
    pen.fillRect(at, top - 22, tagPx, 19);
    caption(pen, text, "#0d1117", at, tagPx, top - 12);
  }
}

/** Returns where each was drawn, as [defect, x, y, width, height]. Markers shrink where they crowd. */
function paintDefects(pen, frame, layers) {
  const [fromMm, toMm] = [frame.view.fromMm, frame.view.fromMm + frame.view.spanMm];
  const within = layers.map(({ defects }) =>
    defects.filter((one) => one.along_to_mm >= fromMm && one.along_from_mm <= toMm),
  );
  const count = within.reduce((sum, { length }) => sum + length, 0);
  const leastPx = Math.round(Math.max(2, Math.min(12, Math.sqrt((frame.width * frame.height) / count) / 4)));
  const drawn = [];
  layers.forEach(({ label }, layer) => {
    pen.fillStyle = label === null ? REJECTED : classColour(label);
    for (const defect of within[layer]) {
      const [x0, x1] = [
        Math.max(frame.x(defect.along_from_mm), 0),
        Math.min(frame.x(defect.along_to_mm), 1e4),
      ];
      const [y0, y1] = [frame.y(defect.across_from_mm), frame.y(defect.across_to_mm)];
      // A line needs less width than a spot does to be seen.
      const thinPx = Math.max(x1 - x0, y1 - y0) > 3 * leastPx ? Math.ceil(leastPx / 3) : leastPx;
      const [width, height] = [Math.round(Math.max(x1 - x0, thinPx)), Math.round(Math.max(y1 - y0, thinPx))];
      const [x, y] = [Math.round((x0 + x1 - width) / 2), Math.round((y0 + y1 - height) / 2)];
      pen.fillRect(x, y, width, height);
      drawn.push([defect, x, y, width, height]);
    }
  });
  return drawn;
}

export function paint(pen, frame, scene) {
  const { left, top, width, height, x } = frame;
  pen.font = "600 13px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = INK.mesh;
  for (const [, from, size] of showing([scene.roll], frame, 0)) {
    pen.fillRect(Math.max(from, left), top, size - Math.max(0, left - from), height);
  }
  paintAxes(pen, frame);
  pen.save();
  pen.beginPath();
  pen.rect(left, 0, width, top + height + 7);
  pen.clip();
  paintStretches(pen, frame, scene);
  const drawn = paintDefects(pen, frame, scene.layers);
  if (scene.liveMm !== null) {
    pen.fillStyle = INK.bright;
    pen.fillRect(Math.round(x(scene.liveMm)) - 1, top - 20, 3, height + 20);
    pen.textAlign = "left";
    pen.fillText(t("map.camera"), x(scene.liveMm) + 7, top - 12);
  }
  pen.restore();
  return drawn;
}
