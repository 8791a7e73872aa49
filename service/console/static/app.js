// Which page the address stands for.

import { ApiError, request } from "./lib/api.js";
import { h, put } from "./lib/dom.js";
import { pause } from "./lib/fresh.js";
import { connect } from "./lib/live.js";
import { here } from "./lib/route.js";
import { atPlant, refreshSession, session } from "./lib/session.js";
import { t } from "./lib/words.js";
import { showBar, signIn, signOut } from "./parts/bar.js";

// A page's module exports show(root, { id, values, signal }). The signal aborts when the page is left.
const PAGES = [
  [/^\/$/, "line"],
  [/^\/rolls$/, "rolls"],
  [/^\/rolls\/(\d+)$/, "roll"],
  [/^\/defects$/, "defects"],
  [/^\/defects\/([^/]+)$/, "defect"],
  [/^\/statistics$/, "statistics"],
  [/^\/alarms$/, "alarms"],
];
const RETRY_MS = 2000;

const page = document.getElementById("page");
let leaving = new AbortController();
let spoilt = false; // a browser does not fetch a module again that it once failed to get

function load(name) {
  return import(`./pages/${name}.js`).catch((error) => {
    if (!(error instanceof TypeError && /fetch|load|import/i.test(error.message))) throw error;
    spoilt = true;
    throw new ApiError(0, t("error.no_service"));
  });
}

async function showPage() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  showBar();
  try {
    if (spoilt) return await request("/me").then(() => location.reload());
    if (!session.me) await refreshSession().then(showBar);
    page.classList.toggle("at-plant", atPlant());
    await connect();
    const { path, values } = here();
    const [pattern, name] = PAGES.find(([candidate]) => candidate.test(path)) ?? [];
    if (!pattern) throw new ApiError(404, t("error.no_page"));
    const { show } = await load(name === "line" && atPlant() ? "plant" : name);
    if (signal.aborted) return;
    const root = h(".stack");
    put(page, root);
    await show(root, { id: decodeURIComponent(path.match(pattern)[1] ?? ""), values, signal });
  } catch (error) {
    if (signal.aborted) return;
    const locked = error.status === 401;
    const button = locked && h("button.primary", { onclick: signIn }, t("session.sign_in"));
    const text = locked ? t("session.needed") : error.message;
    put(page, h(`.card.empty${error.passing ? ".away" : ""}`, { role: "alert" }, h("p", null, text), button));
    if (error.status === undefined) reportError(error);
    // A screen by the line has nobody to reload it.
    if (error.passing) pause(RETRY_MS).then(() => signal.aborted || showPage());
  }
}

addEventListener("hashchange", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, 0);
  showPage();
});
addEventListener("unauthorised", ({ detail: token }) => (token || session.me) && signOut());
showPage();
