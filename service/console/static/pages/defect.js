// One defect: its evidence, its record and its reviews.

import { everything, get } from "../lib/api.js";
import { reporting } from "../lib/dialogs.js";
import { h, put } from "../lib/dom.js";
import { refresher } from "../lib/fresh.js";
import { listen } from "../lib/live.js";
import { here, link } from "../lib/route.js";
import { t } from "../lib/words.js";
import { facts, reviewHistory } from "../parts/defect/facts.js";
import { onKeys } from "../parts/defect/keys.js";
import { finding, pathOf, stateTag } from "../parts/defect/labels.js";
import { picture } from "../parts/defect/picture.js";
import { key, reviewBar, saved } from "../parts/defect/review.js";
import { DefectList } from "../parts/history/list.js";

export async function show(root, { id, values, signal }) {
  const { view, ...filters } = values;
  const list = DefectList.resume(filters);
  signal.addEventListener("abort", () => DefectList.keep(here().path.startsWith("/defects") ? list : null));
  const fresh = await saved().then(() => get(pathOf(id), {}, signal));
  // The list's own record, so that the history shows what is decided here.
  const defect = Object.assign(list.items[list.indexOf(id)] ?? {}, fresh);
  list.visited = id;

  const [title, record, reviews] = [h(".row.grow.defect-title"), h(".defect-record"), h("section.card.defect-history")];
  function showRecord() {
    put(title, h("h1", null, finding(defect)), stateTag(defect));
    const cards = h("div", null, facts(defect));
    if (cards.textContent !== record.textContent) put(record, [...cards.children]);
  }

  let asked = 0;
  const changed = reporting(async () => {
    showRecord();
    const turn = ++asked;
    const all = defect.saving || signal.aborted ? null : await everything(`${pathOf(id)}/reviews`, {}, signal);
    if (all && turn === asked) put(reviews, reviewHistory(all));
  });
  function take(latest) {
    if (latest.id !== id) return;
    const reviewed = latest.review?.created !== defect.review?.created;
    Object.assign(defect, latest);
    (reviewed ? changed : showRecord)();
  }
  listen("defect", take, signal);
  // For missed events, and the plant, which sends none. An answer from before a decision here is stale.
  refresher(async () => {
    const turn = asked;
    const latest = await get(pathOf(id), {}, signal);
    if (turn === asked && !defect.saving) take(latest);
  }, signal);

  const neighbours = reporting(() => list.around(defect, signal))().then((found) => found ?? []);
  // In place of this page, so that Back leads to the list.
  const turn = (side) => async () => {
    const other = (await neighbours)[side];
    if (other && !signal.aborted) location.replace(link(pathOf(other.id), values));
  };
  const steps = [
    h("button", { disabled: true, onclick: turn(0) }, key("←"), t("defect.previous")),
    h("button", { disabled: true, onclick: turn(1) }, t("defect.next"), key("→")),
  ];
  neighbours.then((found) => steps.forEach((button, side) => (button.disabled = !found[side])));
  const back = h("a.button", { href: link("/defects", values) }, key("Esc"), t("defect.back"));
  onKeys({ arrowleft: turn(0), arrowright: turn(1), escape: () => back.click() }, signal);

  // From a decision until the next picture shows, a further key would be for a defect that nobody has seen yet.
  let leaving = false;
  async function advance(saving) {
    leaving = true;
    const next = await Promise.resolve(saving).then(
      () => neighbours,
      () => [],
    );
    if (next[1]) turn(1)();
    else leaving = false;
  }

  const whole =
    defect.merged_into && h("a", { href: link(pathOf(defect.merged_into), values) }, t("defect.merged_link"));
  put(
    root,
    h(".row", null, back, title, steps),
    whole && h(".card.defect-merged", null, t("defect.merged"), " ", whole),
    h(".defect-page", null, picture(defect, signal), h(".defect-side", null, reviews, record)),
    !whole && reviewBar({ targets: () => (leaving ? [] : [defect]), advance, changed, signal }),
  );
  await changed();
}
