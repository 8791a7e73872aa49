// The console's languages. Each page keeps its words in words/LANGUAGE/PAGE.js.

export const LANGUAGES = { en: "English", zh: "中文" };
const PARTS = ["common", "alarms", "line", "rolls", "defects", "statistics", "plant"];
const CHOICE = "wiresight.language";

const wanted = localStorage.getItem(CHOICE) ?? navigator.language.slice(0, 2);
export const language = Object.hasOwn(LANGUAGES, wanted) ? wanted : "en";
export const locale = language === "zh" ? "zh-CN" : "en-GB";
document.documentElement.lang = locale;

const parts = await Promise.all(PARTS.map((part) => import(`../words/${language}/${part}.js`)));
const words = new Map(parts.flatMap((part) => Object.entries(part.default)));

export function setLanguage(code) {
  localStorage.setItem(CHOICE, code);
  location.reload();
}

/** t("roll.numbered", { id }) fills in {id}. */
export function t(key, values = {}) {
  if (!words.has(key)) console.error(`no words for ${key}`);
  return (words.get(key) ?? key).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** For what the API names: term("class", "hole"). A plant's own name stays as it is. */
export const term = (kind, name) => words.get(`${kind}.${name}`) ?? name;

/** All of one kind, as [[name, text], ...]. */
export const termsOf = (kind) =>
  [...words]
    .filter(([key]) => key.startsWith(`${kind}.`))
    .map(([key, text]) => [key.slice(kind.length + 1), text]);
