// The plant's home: a card for each station, the worst first, to be read from across a room.

import { get } from "../lib/api.js";
import { h, put, putEach } from "../lib/dom.js";
import { refresher } from "../lib/fresh.js";
import { latest, listen } from "../lib/live.js";
import { session } from "../lib/session.js";
import { t } from "../lib/words.js";
import { stationCard } from "../parts/plant/card.js";

const STALE_MS = 15_000; // three reloads

export function show(root, { signal }) {
  const away = h(".card.empty.away", { role: "alert", hidden: true });
  const cards = h(".stations");
  let [stations, loadedMs] = [null, performance.now()];

  /** What cannot be renewed must not go on looking healthy. */
  function showAll() {
    const serving = latest.connected && latest.status.state === "serving";
    away.hidden = serving && performance.now() - loadedMs < STALE_MS;
    const words = t(latest.connected ? "plant.no_database" : "error.no_service");
    if (away.textContent !== words) put(away, words);
    cards.classList.toggle("stale", !away.hidden);
    if (!stations) return;
    cards.dataset.empty = t("plant.no_stations");
    putEach(cards, stations, (station) => station.name, stationCard);
    stations.forEach((station, place) => cards.children[place].fill(station, away.hidden));
  }

  refresher(async () => {
    stations = (await get("/stations", {}, signal)).items;
    loadedMs = performance.now();
    const known = session.plant.stations; // the filters offer a new station too
    known.push(...stations.map(({ name }) => name).filter((name) => !known.includes(name)));
    showAll();
  }, signal)();
  listen("status", showAll, signal);
  listen("link", showAll, signal);
  put(root, away, cards);
}
