// The station filter of the plant's pages.

import { field } from "../../lib/dialogs.js";
import { go } from "../../lib/route.js";
import { atPlant, session } from "../../lib/session.js";
import { t } from "../../lib/words.js";

/** Nothing at a station. A choice goes into the address, beside the other `values`. */
export function stationChoice(path, values) {
  if (!atPlant()) return null;
  const names = new Set([...session.plant.stations, values.station].filter(Boolean));
  return field({
    name: "station",
    label: t("filter.station"),
    options: [["", t("plant.all")], ...[...names].map((name) => [name, name])],
    value: values.station ?? "",
    onchange: (event) => go(path, { ...values, station: event.target.value }),
  });
}
