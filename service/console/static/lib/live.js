// The service's events. `live` dispatches each by its name, with its data as `detail`:
//   status, defect, roll, alarm, recipe: the whole record, as the API gives it; it replaces the one before
//   reset: changes were missed, so load again what is shown
//     (the plant sends no records, and this every few seconds instead)
//   link: true or false, as the service is heard or lost
// It reads with fetch, since EventSource cannot send a token.

import { request } from "./api.js";

const SILENT_MS = 3000; // a status comes four times a second
const RETRY_MS = 1000;
const CALM_MS = 30_000;

export const live = new EventTarget();
/** `status` is the last one heard. It says nothing about the line unless `connected`. */
export const latest = { status: null, connected: false };

let lastId = null;
let stream = null;
let first = null;
let settle;
let sieve = null;

export function listen(name, handler, signal) {
  live.addEventListener(name, (event) => handler(event.detail), { signal });
}

/**
 * For a page that is costly to load: until `signal` aborts, the plant's periodic resets are passed on only
 * when what `probe` gives has changed, and every `CALM_MS` for what it cannot see.
 */
export function calm(probe, signal) {
  let [last, passedMs] = [null, performance.now()];
  sieve = async (reset) => {
    const now = await probe().then(JSON.stringify, () => null);
    if (now === last && performance.now() - passedMs < CALM_MS) return;
    [last, passedMs] = [now, performance.now()];
    dispatch("reset", reset);
  };
  const own = sieve;
  signal.addEventListener("abort", () => sieve === own && (sieve = null));
}

/** Resolves when the first try has ended either way. Whatever is loaded after that misses no change. */
export function connect() {
  if (!first) {
    first = new Promise((resolve) => (settle = resolve));
    // A browser has six connections to a host for all its tabs, so a hidden one gives its own back.
    document.addEventListener("visibilitychange", () => document.hidden && stream?.abort("hidden"));
    keepReading();
  }
  return first;
}

async function keepReading() {
  for (let late = false; ; late = true) {
    while (document.hidden) {
      late = true;
      settle();
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    stream = new AbortController();
    const heard = await read(stream, late && lastId === null);
    if (stream.signal.reason === "hidden") continue;
    link(false, late);
    await new Promise((due) => setTimeout(due, RETRY_MS * (heard ? Math.random() : 0.5 + Math.random())));
  }
}

/** Until the stream ends, breaks or falls silent. True if anything came. */
async function read(controller, missed) {
  let heard = false;
  let timer;
  const watch = () => {
    clearTimeout(timer);
    // The second step lets a page that was itself busy first take what has arrived meanwhile.
    timer = setTimeout(() => (timer = setTimeout(() => controller.abort(), 200)), SILENT_MS - 200);
  };
  try {
    watch();
    const headers = lastId === null ? {} : { "last-event-id": lastId };
    const response = await request("/events", { headers, signal: controller.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", piece; !(piece = await reader.read()).done; heard = true) {
      watch();
      const blocks = (rest + piece.value).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks) take(block, missed);
    }
  } catch {
    // Whatever the cause, the caller reports the lost link and tries again.
  }
  clearTimeout(timer);
  controller.abort();
  return heard;
}

function take(block, missed) {
  const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
  const data = JSON.parse(fields.data);
  lastId = fields.id ?? lastId;
  if (fields.event === "status") {
    latest.status = data;
    link(true, true);
  }
  if (fields.event === "reset" && data.reason === "periodic" && sieve) return sieve(data);
  dispatch(missed && fields.event === "ready" ? "reset" : fields.event, data);
}

function link(connected, onlyChange) {
  const changed = connected !== latest.connected;
  latest.connected = connected;
  if (changed || !onlyChange) dispatch("link", connected);
  settle();
}

function dispatch(name, detail) {
  live.dispatchEvent(new CustomEvent(name, { detail }));
}
