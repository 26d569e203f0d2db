// The tiles that show each access point's health.

import { $, html, set, sync, write } from "./dom.js";

export const isSuspect = (belief) =>
  Boolean(belief) && !["healthy", "unknown"].includes(belief.state);

/** tiles: {id, note, tone: "good" | "warn" | "bad" | "idle"} */
export function showHealth(tiles, summary) {
  const create = ({ id }) => html("li", { title: id }, html("b", {}, id), html("span"));
  sync($("health"), tiles, create, (tile, { note, tone }) => {
    write(set(tile, { class: tone }).lastChild, note);
  });
  $("health").classList.toggle(
    "wide",
    tiles.some(({ id }) => id.length > 8),
  );
  write($("health-summary"), summary);
}

export function suspicion(matcher, suspects) {
  if (suspects.length > 4) return `${matcher} suspects ${suspects.length}`;
  return `${matcher} suspects ${suspects.join(", ") || "none"}`;
}
