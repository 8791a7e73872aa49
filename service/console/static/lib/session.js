// Who is signed in, and what the plant has set. Both are known before a page is shown.

import { get } from "./api.js";

const ROLES = ["viewer", "operator", "qa", "admin"];

export const session = { me: null, plant: null };

export async function refreshSession() {
  [session.me, session.plant] = await Promise.all([get("/me"), get("/plant")]);
}

/** The plant's service has stations, and no line of its own. */
export const atPlant = () => Boolean(session.plant?.stations);

export const may = (role) => ROLES.indexOf(session.me?.role) >= ROLES.indexOf(role);
