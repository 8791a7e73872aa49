// Charts of the defects and the measurements, under the history's filters.

import { get } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { classLabel, number } from "../lib/format.js";
import { link } from "../lib/route.js";
import { t } from "../lib/words.js";
import { controlCard } from "../parts/charts/control.js";
import { area, densityChart, perArea } from "../parts/charts/density.js";
import { lanesChart } from "../parts/charts/lanes.js";
import { paretoChart } from "../parts/charts/pareto.js";
import { saved } from "../parts/defect/review.js";
import { filterBar } from "../parts/history/filters.js";

const SETTINGS = ["bucket", "lane_mm", "product", "scale"];
const BUCKETS = ["hour", "shift", "day", "week", "roll"];
const LANES_MM = ["2", "5", "10", "20", "50", "100"];
const OF_MESH = ["station", "roll_id", "since", "until", "shift", "recipe", "lot", "order", "along_from_mm", "along_to_mm"];

const productKey = (product) => `${product.recipe_version}${product.calibrated ? "" : "~"}`;
const empty = (words) => h(".empty.chart-empty", null, words);
const failure = ({ message }) => h(".empty.chart-empty.error", { role: "alert" }, message);

function figures(pareto, density) {
  const shown = {
    defects: number(pareto.total),
    area: density ? area(density.area_m2) : number(null),
    per_m2: perArea(density?.per_m2),
    commonest: pareto.items.length ? classLabel(pareto.items[0].class) : number(null),
  };
  return h(
    ".stats-figures",
    null,
    Object.entries(shown).map(([name, value]) =>
      h(".card", { "data-figure": name }, h("h2", null, t(`stats.${name}`)), h("b", null, value)),
    ),
  );
}

export async function show(root, { values, signal }) {
  const results = h(".stack.statistics");

  function choice(name, options, value) {
    const select = h("select", {
      "aria-label": t(`stats.choose_${name}`),
      onchange: () => bar.change({ [name]: select.value }),
    });
    const all = !value || options.some(([key]) => key === value) ? options : [...options, [value, value]];
    return put(
      select,
      all.map(([key, words]) => h("option", { value: key, selected: key === value }, words)),
    );
  }

  function measurements({ value: control, reason }, settings, current) {
    const products = (control?.products ?? []).map((product) => {
      const words = [
        product.recipe,
        product.recipe_version.slice(0, 8),
        !product.calibrated && t("picture.uncalibrated"),
      ];
      return [productKey(product), words.filter(Boolean).join(" · ")];
    });
    const chosen = settings.product ?? (control?.product && productKey(control.product));
    const scales = [
      ["", t("stats.scale_close")],
      ["specification", t("stats.scale_specification")],
    ];
    const tools = chosen && [
      choice("product", products.length ? products : [["", t("stats.latest")]], chosen),
      choice("scale", scales, settings.scale),
    ];
    const head = h(".row", null, h("h1.grow", null, t("stats.measurements")), tools);
    if (!control?.charts.length)
      return [head, h(".card", null, reason ? failure(reason) : empty(t("stats.no_measurements")))];
    const counts = {
      size: number(control.subgroup_size),
      count: number(control.charted),
      latest: number(control.stretches),
      old: number(control.unattributed),
    };
    const note = h(
      ".muted.stats-note",
      null,
      t("stats.control_note", counts),
      control.charted > control.stretches && t("stats.control_latest", counts),
      control.unattributed > 0 && t("stats.unattributed", counts),
    );
    return [
      head,
      note,
      h(
        ".stats-pairs",
        null,
        control.charts.map((one) => controlCard(one, control.subgroups, settings.scale !== "specification", current)),
      ),
    ];
  }

  async function load(filters, settings, current) {
    const ask = (name, query) => get(`/statistics/${name}`, query, current);
    const ofMesh = Object.fromEntries(OF_MESH.map((name) => [name, filters[name]]));
    const product = settings.product && {
      recipe_version: settings.product.replace(/~$/, ""),
      calibrated: !settings.product.endsWith("~"),
    };
    results.setAttribute("aria-busy", "true");
    await saved();
    const [pareto, density, lanes, control] = await Promise.allSettled([
      ask("pareto", filters),
      ask("density", { ...filters, bucket: settings.bucket }),
      ask("lanes", { ...filters, lane_mm: settings.lane_mm }),
      ask("control", { ...ofMesh, ...product }),
    ]);
    current.throwIfAborted();
    results.removeAttribute("aria-busy");
    if (pareto.reason) throw (put(results), pareto.reason);

    const card = (name, { value, reason }, draw, tool) => {
      const body = reason ? failure(reason) : (draw(value, filters, current) ?? empty(t(`stats.no_${name}`)));
      return h(
        "section.card.chart-card",
        { "data-chart": name },
        h(".row.chart-head", null, h("h2.grow", null, t(`stats.${name}`)), tool),
        body,
      );
    };
    const automatic = ["", t("stats.automatic")];
    const note = h(
      "span.muted.grow.stats-note",
      null,
      t(filters.review ? "stats.by_review" : "stats.without_rejected"),
    );
    put(
      results,
      h(
        ".row",
        null,
        h("h1", null, t("tab.statistics")),
        note,
        h("a.button", { href: link("/defects", filters) }, t("stats.show_defects")),
      ),
      figures(pareto.value, density.value),
      h(
        ".stats-pairs",
        null,
        card("pareto", pareto, paretoChart),
        card(
          "lanes",
          lanes,
          lanesChart,
          choice("lane_mm", [automatic, ...LANES_MM.map((mm) => [mm, `${mm} mm`])], settings.lane_mm),
        ),
      ),
      card(
        "density",
        density,
        densityChart,
        choice("bucket", [automatic, ...BUCKETS.map((name) => [name, t(`bucket.${name}`)])], settings.bucket),
      ),
      measurements(control, settings, current),
    );
  }

  const bar = filterBar({ path: "/statistics", values, own: SETTINGS, signal, load });
  put(root, bar.element, results);
  await bar.refresh();
}
