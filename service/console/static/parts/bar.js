// The bar: tabs, the line's state, the language, and signing in.

import { request, setToken } from "../lib/api.js";
import { ask } from "../lib/dialogs.js";
import { h, put, say } from "../lib/dom.js";
import { latest, listen } from "../lib/live.js";
import { here } from "../lib/route.js";
import { atPlant, session } from "../lib/session.js";
import { LANGUAGES, language, setLanguage, t, term } from "../lib/words.js";
import { lineState, plantState } from "./state.js";

const TABS = {
  line: "/",
  rolls: "/rolls",
  defects: "/defects",
  statistics: "/statistics",
  alarms: "/alarms",
};

const pill = h("a.tag.state", { href: "#/", hidden: true });
const count = h("span.tag.bad", { hidden: true });

function showState() {
  const { name, word } = atPlant() ? plantState() : lineState();
  say(pill, word);
  pill.hidden = !word;
  if (pill.dataset.state !== name) pill.dataset.state = name;
  const { status } = latest;
  const active = latest.connected ? (status.alarms?.length ?? status.active_alarms) : 0;
  say(count, String(active));
  count.hidden = !active;
}
listen("status", showState);
listen("link", showState);

export function showBar() {
  const section = `/${here().path.split("/")[1]}`;
  const tabs = Object.entries(TABS).map(([name, path]) =>
    h(
      "a",
      { href: `#${path}`, "aria-current": path === section && "page" },
      t(`tab.${name === "line" && atPlant() ? "plant" : name}`),
      name === "alarms" && count,
    ),
  );
  const other = Object.keys(LANGUAGES).find((code) => code !== language);
  const place = [session.plant?.name, session.plant?.line].filter(Boolean).join(" · ");
  const { me } = session;
  const account =
    me && me.name !== "local"
      ? h(
          "button.account",
          { onclick: askToSignOut },
          h("span", null, `${me.name} · ${term("role", me.role)}`),
        )
      : h("button", { onclick: signIn }, t("session.sign_in"));
  document.title = [atPlant() ? session.plant.name : session.plant?.line, "Wiresight"].filter(Boolean).join(" · ");
  put(
    document.getElementById("bar"),
    h(".brand", null, h("img", { src: "console/icon.svg", alt: "" }), "Wiresight"),
    h("nav", null, tabs),
    h(".place.muted", null, place),
    section !== "/" && pill,
    h("button", { lang: other, onclick: () => setLanguage(other) }, LANGUAGES[other]),
    account,
  );
}

export function signIn() {
  return ask({
    title: t("session.sign_in"),
    fields: [{ name: "token", label: t("session.token"), type: "password", required: true }],
    action: t("session.sign_in"),
    async submit(values) {
      const token = values.token.trim();
      // A station that needs no token would take any other text for none, and let its sender in as `local`.
      if (!/^wiresight_\w+$/.test(token)) throw new Error(t("session.wrong"));
      await request("/me", { headers: { authorization: `Bearer ${token}` } }).catch((error) => {
        throw error.status === 401 ? new Error(t("session.wrong")) : error;
      });
      setToken(token);
      location.reload();
    },
  });
}

function askToSignOut() {
  return ask({
    title: t("session.signed_in", { who: session.me.name }),
    action: t("session.sign_out"),
    submit: signOut,
  });
}

export function signOut() {
  setToken(null);
  location.reload();
}
