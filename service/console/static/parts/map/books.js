// One roll's books as the map needs them, loaded once and then kept up to date from events.

import { get } from "../../lib/api.js";
import { following, refresher } from "../../lib/fresh.js";
import { latest, listen } from "../../lib/live.js";

const MAX_DEFECTS = 50_000; // a roll that nobody ends must not fill the browser
const NEAR_MM = 1000;
const NEAR_GAP_MS = 2000;
const WHOLE_MS = 300_000; // coverage seldom changes away from the camera

const rows = (columns) => {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => {
    const item = {};
    for (const name of names) item[name] = columns[name][row];
    return item;
  });
};

const kind = ({ reason, strips, cameras }) => JSON.stringify([reason, strips, cameras]);

const fromEvent = (defect) => ({
  id: defect.id,
  final_class: defect.final_class,
  review: defect.review_state,
  along_from_mm: defect.along_mm - defect.length_mm / 2,
  along_to_mm: defect.along_mm + defect.length_mm / 2,
  across_from_mm: defect.across_mm - defect.width_mm / 2,
  across_to_mm: defect.across_mm + defect.width_mm / 2,
});

/** `changed(books, defectsToo)` follows each change. `books.cutMm` is set where a roll's start is left out. */
export function followBooks(id, changed, signal) {
  const fetchMap = (values) => get(`/rolls/${id}/map`, values, signal);
  let books = null;
  let [loadedMs, uninspectedMm, lowestMm] = [0, null, Infinity];

  async function loadWhole() {
    let part = await fetchMap();
    const share = (0.8 * MAX_DEFECTS) / part.defect_count;
    const cutMm = share < 1 ? part.along_to_mm - share * (part.along_to_mm - part.along_from_mm) : null;
    if (cutMm !== null) part = await fetchMap({ along_from_mm: cutMm });
    const loaded = { cutMm, defects: new Map(), gaps: [], marks: new Map() };
    for (let askedMm = cutMm ?? -Infinity; ; part = await fetchMap({ along_from_mm: askedMm })) {
      for (const defect of rows(part.defects)) loaded.defects.set(defect.id, defect);
      for (const mark of rows(part.marks)) loaded.marks.set(mark.id, mark);
      loaded.gaps = loaded.gaps.concat(rows(part.uninspected));
      if (part.complete || part.next_from_mm <= askedMm) break;
      askedMm = part.next_from_mm;
    }
    const room = Math.max(MAX_DEFECTS, loaded.defects.size + 0.2 * MAX_DEFECTS);
    books = { ...loaded, room, marks: [...loaded.marks.values()], roll: extent(part) };
    loadedMs = performance.now();
    changed(books, true);
  }

  function extent({ along_from_mm, along_to_mm, across_to_mm }) {
    return { along_from_mm, along_to_mm, across_to_mm: Math.max(across_to_mm, books?.roll.across_to_mm ?? 0) };
  }

  /** No event tells of gaps and marks. */
  async function loadNear() {
    const asked = books;
    if (!asked) return;
    const fromMm = Math.min(lowestMm, asked.roll.along_to_mm) - NEAR_MM;
    const [near, marks] = await Promise.all([
      fetchMap({ along_from_mm: fromMm }),
      get(`/rolls/${id}/marks`, {}, signal),
    ]);
    if (asked !== books) return;
    const fresh = rows(near.uninspected);
    const joinMm = Math.min(fromMm, fresh[0]?.along_from_mm ?? Infinity);
    const earlier = books.gaps.filter((gap) => gap.along_from_mm < joinMm);
    const last = earlier.at(-1);
    if (last) last.along_to_mm = Math.min(last.along_to_mm, joinMm);
    if (last?.along_to_mm === fresh[0]?.along_from_mm && last && kind(last) === kind(fresh[0])) {
      last.along_to_mm = fresh.shift().along_to_mm;
    }
    Object.assign(books, { gaps: earlier.concat(fresh), marks: marks.items, roll: extent(near) });
    lowestMm = latest.status?.roll_id === id ? (latest.status.position_mm ?? Infinity) : Infinity;
    changed(books, false);
  }

  function takeDefect(defect) {
    if (!books) return;
    if (defect.roll_id === id && !defect.merged_into) books.defects.set(defect.id, fromEvent(defect));
    else if (!books.defects.delete(defect.id)) return;
    if (books.defects.size === books.room) reload();
    changed(books, true);
  }

  function takeRoll(roll) {
    if (roll.id !== id) return;
    const covered = Math.abs(roll.uninspected_mm - uninspectedMm) < 0.01;
    uninspectedMm = roll.uninspected_mm;
    if (!covered && books && performance.now() - loadedMs > WHOLE_MS) return reload();
    if (covered && books) books.roll.along_to_mm = books.roll.along_from_mm + roll.length_mm;
    refreshNear();
  }

  const reload = following("defect", loadWhole, takeDefect, signal);
  const refreshNear = refresher(loadNear, signal, NEAR_GAP_MS);
  listen("roll", takeRoll, signal);
  listen(
    "status",
    (status) => status.roll_id === id && (lowestMm = Math.min(lowestMm, status.position_mm ?? Infinity)),
    signal,
  );
  reload();
}
