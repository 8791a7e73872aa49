// A roll from above: its defects, what was not inspected, its marks, and the pieces to cut.

import { h, say } from "../lib/dom.js";
import { metres, millimetres } from "../lib/format.js";
import { latest, listen } from "../lib/live.js";
import { go } from "../lib/route.js";
import { t, term } from "../lib/words.js";
import { icon } from "./icons.js";
import { followBooks } from "./map/books.js";
import { STEP, watchGestures } from "./map/gestures.js";
import { layersOf, legend } from "./map/legend.js";
import { frameOf, paint } from "./map/paint.js";
import { View } from "./map/view.js";

const REACH_PX = 20; // of a finger
const WIDE_MM = 500;

/** With `followMm` it starts by following that much of the roll. */
export function rollMap(id, signal, followMm) {
  const view = new View(followMm);
  const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": t("map.title") });
  const [tip, note] = [h(".tip", { hidden: true }), h(".muted", { hidden: true })];
  const keys = legend(redraw);
  const tool = (label, onclick, content = label) => h("button", { "aria-label": label, onclick }, content);
  const modes = ["whole", "follow"].map((mode) => [
    mode,
    tool(t(`map.${mode}`), () => (view.setMode(mode), redraw())),
  ]);
  const zooms = [
    tool(t("map.zoom_out"), () => zoom(1 / STEP), icon("minus")),
    tool(t("map.zoom_in"), () => zoom(STEP), icon("plus")),
  ];
  const tools = h(
    ".row.tools",
    null,
    zooms,
    modes.map(([, button]) => button),
  );
  const element = h(
    "section.card.map",
    null,
    h(".row.head", null, keys.element, tools),
    h(".sheet", null, canvas, tip),
    note,
  );
  let [books, layers, pieces, frame, drawn, due, liveMm] = [null, null, [], null, [], false, null];
  let acrossMm = [0, 1];

  function redraw() {
    if (!due) requestAnimationFrame(draw);
    due = true;
  }

  function draw() {
    due = false;
    const { clientWidth: widthPx, clientHeight: heightPx } = canvas;
    if (!books || !widthPx) return;
    if (!layers) (keys.count((layers = layersOf(books.defects))), fitAcross());
    const { roll, cutMm, gaps, marks } = books;
    view.setRoll(cutMm ?? roll.along_from_mm, Math.max(roll.along_to_mm, liveMm ?? -Infinity), liveMm);
    const [width, height] = [widthPx, heightPx].map((px) => Math.round(px * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, widthPx, heightPx);
    frame = frameOf(view, [acrossMm[0], Math.max(acrossMm[1], roll.across_to_mm || 100)], widthPx, heightPx);
    element.classList.toggle("wide", roll.across_to_mm > WIDE_MM);
    drawn = paint(pen, frame, { roll, gaps, marks, pieces, liveMm, layers: layers.filter(keys.shows) });
    for (const [mode, button] of modes) button.ariaPressed = view.mode === mode;
    modes[1][1].hidden = liveMm === null;
    note.hidden = cutMm === null;
    say(note, t("map.cut", { place: metres(cutMm) }));
    canvas.dataset.defects = drawn.length;
  }

  function fitAcross() {
    acrossMm = [0, 1];
    for (const defect of books.defects.values()) {
      acrossMm[0] = Math.min(acrossMm[0], defect.across_from_mm);
      acrossMm[1] = Math.max(acrossMm[1], defect.across_to_mm);
    }
  }

  function zoom(factor, xPx) {
    view.zoom(factor, frame && xPx !== undefined ? (xPx - frame.left) / frame.width : 0.5);
    redraw();
  }

  /** Of two that are as near, the smaller: the larger can be reached elsewhere. */
  function defectAt({ x, y }) {
    let [best, bestPx] = [null, REACH_PX];
    for (const [defect, left, top, width, height] of drawn) {
      const awayPx = Math.hypot(
        Math.max(left - x, 0, x - left - width),
        Math.max(top - y, 0, y - top - height),
      );
      const costPx = awayPx + Math.min(4, (width + height) / 50);
      if (costPx < bestPx) [best, bestPx] = [defect, costPx];
    }
    return best;
  }

  function describe(at) {
    const defect = defectAt(at);
    canvas.classList.toggle("over", Boolean(defect));
    if (defect) {
      const [along, across] = ["along", "across"].map(
        (way) => (defect[`${way}_from_mm`] + defect[`${way}_to_mm`]) / 2,
      );
      return `${term("class", defect.final_class)} · ${metres(along, 3)} · ${millimetres(across, 0)}`;
    }
    const gap = books.gaps.find(
      (one) => frame.x(one.along_from_mm) - 4 < at.x && at.x < frame.x(one.along_to_mm) + 4,
    );
    const length = gap && `${gap.length_known ? "" : "≈ "}${metres(gap.along_to_mm - gap.along_from_mm, 3)}`;
    const parts = gap && [t("map.uninspected"), term("alarm", gap.reason), gap.cameras.join(", "), length];
    return parts?.filter(Boolean).join(" · ");
  }

  function hover(at) {
    const text = at && frame && describe(at);
    tip.hidden = !text;
    if (!text) return;
    say(tip, text);
    tip.style.left = `${Math.max(0, Math.min(at.x - tip.offsetWidth / 2, canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${at.y - 48}px`;
  }

  function tap(at) {
    const defect = defectAt(at);
    if (defect) go(`/defects/${encodeURIComponent(defect.id)}`);
    else hover(at);
  }

  function follow(status) {
    const nowMm = status?.roll_id === id ? status.position_mm : null;
    if (nowMm !== liveMm) ((liveMm = nowMm), redraw());
  }

  watchGestures(canvas, {
    zoom,
    hover,
    tap,
    pan: (px) => frame && (view.pan(px / frame.width), hover(null), redraw()),
  });
  const sizes = new ResizeObserver(redraw);
  sizes.observe(canvas);
  signal.addEventListener("abort", () => sizes.disconnect());
  followBooks(id, (now, defectsToo) => ((books = now), defectsToo && (layers = null), redraw()), signal);
  listen("status", follow, signal);
  follow(latest.status);

  return {
    element,
    showPieces(planned) {
      pieces = planned.map(({ number, start, end }) => ({
        title: String(number),
        along_from_mm: start.along_mm,
        along_to_mm: end.along_mm,
      }));
      keys.namePieces(pieces.length > 0);
      redraw();
    },
  };
}
