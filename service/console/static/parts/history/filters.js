// The filter bar of the history and the statistics. Its values are the API's parameters, and live in the address.

import { get } from "../../lib/api.js";
import { field, reporting } from "../../lib/dialogs.js";
import { h, put } from "../../lib/dom.js";
import { rollName } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { atPlant, session } from "../../lib/session.js";
import { t, term } from "../../lib/words.js";
import { periods, plantTime } from "./periods.js";

const STATES = ["unreviewed", "disputed", "confirmed", "relabelled", "rejected"];
const OFFERED = 500; // rolls and recipes; an older roll's own page leads here
const TYPING_MS = 500; // a date changes with each digit of its year

const [TIME, CHOICE, SIZE] = [{ type: "datetime-local" }, { options: [] }, { type: "number", min: 0, step: "any" }];
const FIELDS = {
  since: TIME,
  until: TIME,
  shift: CHOICE,
  roll_id: CHOICE,
  recipe: { list: "known-recipe" },
  lot: { list: "known-lot" },
  order: { list: "known-order" },
  final_class: CHOICE,
  min_size_mm: SIZE,
  max_size_mm: SIZE,
  review: CHOICE,
};

const named = (kind, names) => names.map((name) => [name, term(kind, name)]);
const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => (value ?? "") !== ""));

/** `own` names the page's settings, which are no filters. `load(filters, settings, signal)` draws the results. */
export function filterBar({ path, values, own, signal, load }) {
  const choices = {
    shift: named("shift", Object.keys(session.plant.shifts)),
    ...(atPlant() && { station: session.plant.stations.map((name) => [name, name]) }),
    roll_id: [],
    final_class: [],
    review: named("review_state", STATES),
  };
  const fields = Object.entries(FIELDS).map(([name, kind]) => field({ name, label: t(`filter.${name}`), ...kind }));
  const onclick = () => change(Object.fromEntries(Object.keys(part(false)).map((name) => [name, null])));
  const clear = h("button", { type: "button", onclick }, t("filter.clear"));
  const form = h("form.filter-fields", { role: "search", onsubmit: (event) => event.preventDefault() }, fields, clear);
  const stations =
    atPlant() &&
    h("select", { name: "station", onchange: ({ target }) => (target.blur(), change({ station: target.value, roll_id: null })) });
  const choose = (name) => change({ since: null, until: null, ...periods()[name] });
  const ranges = Object.keys(periods()).map((name) =>
    h("button", { onclick: () => choose(name) }, t(`period.${name}`)),
  );
  const [chips, known, problem] = [
    h(".row"),
    h("div", { hidden: true }),
    h("p.error.row", { role: "alert", hidden: true }),
  ];
  let [loading, typing, pointed] = [new AbortController(), null, false];

  const part = (isOwn) => Object.fromEntries(Object.entries(values).filter(([name]) => own.includes(name) === isOwn));

  function showChoices(name) {
    const value = values[name] ?? "";
    const missing = value && !choices[name].some(([key]) => String(key) === value);
    const options = [
      ["", t("filter.any")],
      ...(missing ? [[value, name === "roll_id" ? rollName(value) : value]] : []),
      ...choices[name],
    ];
    put(
      name === "station" ? stations : form.elements[name],
      options.map(([key, words]) => h("option", { value: key }, words)),
    ).value = value;
  }

  function showValues() {
    choices.final_class = named("class", session.plant.classes); // a review may have added one
    for (const input of [...form.querySelectorAll("[name]"), stations].filter(Boolean)) {
      input.classList.toggle("set", input.name in values);
      if (input.name in choices) showChoices(input.name);
      else if (input !== document.activeElement)
        input.value = input.type === TIME.type ? plantTime(values[input.name]) : (values[input.name] ?? "");
    }
    Object.values(periods()).forEach(({ since, until }, at) => {
      ranges[at].ariaPressed =
        plantTime(since) === plantTime(values.since) && plantTime(until) === plantTime(values.until);
    });
    // What has no field, such as a chart's lane or a mistyped name, still shows and can be taken away.
    const others = Object.entries(part(false))
      .filter(([name]) => !Object.hasOwn(FIELDS, name) && !(stations && name === "station"))
      .map(([name, value]) => {
        const words = `${term("filter", name)}: ${name === "class" ? term("class", value) : value}`;
        return h(
          "button.filter-chip",
          { title: t("filter.remove"), onclick: () => change({ [name]: null }) },
          h("span", null, words),
          "×",
        );
      });
    put(chips, others);
    clear.disabled = !Object.keys(part(false)).length;
  }

  async function refresh() {
    loading.abort();
    const current = AbortSignal.any([signal, (loading = new AbortController()).signal]);
    problem.hidden = true;
    showValues();
    try {
      await load(part(false), part(true), current);
    } catch (error) {
      if (current.aborted) return;
      if (error.status === undefined) throw error;
      const again = error.passing && h("button", { onclick: refresh }, t("filter.again"));
      put(problem, error.message, again).hidden = false;
    }
  }

  function change(changes) {
    if (signal.aborted) return;
    values = given({ ...values, ...changes });
    if ("station" in changes) reporting(suggest)();
    if (link(path, values) !== location.hash) history.pushState(null, "", link(path, values));
    return refresh();
  }

  async function suggest() {
    const station = session.plant.stations?.includes(values.station) ? values.station : null;
    const lists = await Promise.all([
      get("/rolls", { limit: OFFERED, station }, signal),
      atPlant() ? get("/stations", {}, signal) : get("/recipes", { limit: OFFERED }, signal),
    ]);
    const [rolls, recipes] = lists.map(({ items }) => items);
    choices.roll_id = rolls.map((roll) => [
      roll.id,
      [!station && roll.station, rollName(roll.id, roll.name)].filter(Boolean).join(" · "),
    ]);
    showChoices("roll_id");
    const names = {
      recipe: recipes.map((one) => (atPlant() ? one.recipe : one.name)),
      lot: rolls.map(({ lot }) => lot),
      order: rolls.map(({ order }) => order),
    };
    const options = (all) => [...new Set(all)].filter(Boolean).map((value) => h("option", { value }));
    put(
      known,
      Object.entries(names).map(([name, all]) => h("datalist", { id: `known-${name}` }, options(all))),
    );
  }

  let pending = {};
  form.addEventListener("pointerdown", () => (pointed = true));
  form.addEventListener("keydown", () => (pointed = false));
  form.addEventListener("change", ({ target }) => {
    clearTimeout(typing);
    pending[target.name] = target.value;
    const apply = () => (change(pending), (pending = {}));
    if (target.type === TIME.type) return (typing = setTimeout(apply, TYPING_MS));
    // Else the next review key would choose another option.
    if (pointed && target.name in choices) target.blur();
    apply();
  });
  const zone = h("span.muted.grow.filter-zone", null, t("filter.zone", { zone: session.plant.time_zone }));
  const where = stations && h("label.filter-station", null, h("span.muted", null, t("filter.station")), stations);
  const quick = h(".row", null, where, h(".switch", null, ranges), chips, zone);
  values = given(values);
  reporting(suggest)();
  return { element: h("section.card.stack.filters", null, quick, form, problem, known), change, refresh };
}
