// The page of `radiosim live`.

import { download, get, poll, post, remove } from "./api.js";
import { showChart } from "./chart.js";
import { picture } from "./coverage.js";
import { $, count, html, minutes, showList, sync, write } from "./dom.js";
import { isSuspect, showHealth, suspicion } from "./health.js";
import { PlanMap } from "./map.js";

const SPEEDS = [0.5, 1, 2, 5, 10, 30];
const NEARBY_M = 8;
const MOST_WALKERS = 300;
const OF_A_PLACE = new Set(["interference", "crowd", "obstacle"]); // no access point is to blame
const around = ({ x, y }) => [x - NEARBY_M, y - NEARBY_M, x + NEARBY_M, y + NEARBY_M];
const FAULTS = {
  "Power down 15 dB": ({ id }) => ({ kind: "power", ap: id, change_db: -15 }),
  "Power up 10 dB": ({ id }) => ({ kind: "power", ap: id, change_db: 10 }),
  "Drift down 20 dB in 2 min": ({ id }) => ({ kind: "drift", ap: id, change_db: -20, over_s: 120 }),
  "Outage for 60 s": ({ id }) => ({ kind: "outage", ap: id, duration_s: 60 }),
  "Flapping every 10 s": ({ id }) => ({ kind: "flapping", ap: id, down_s: 10, up_s: 10 }),
  "Random failures": ({ id }) => ({ kind: "failures", ap: id, mtbf_s: 60, mttr_s: 30 }),
  "Half of its readings lost": ({ id }) => ({ kind: "dropout", ap: id, probability: 0.5 }),
  "Stuck reading": ({ id }) => ({ kind: "stuck", ap: id }),
  "Replaced under a new id": ({ id }) => ({ kind: "replaced", ap: id, new_id: unusedId(id) }),
  "Interference nearby": (ap) => ({ kind: "interference", region: around(ap), rise_db: 25 }),
  "A crowd nearby": (ap) => ({ kind: "crowd", region: around(ap) }),
};

const map = new PlanMap();
const site = await get("site");
let state, layerShown;
let changes = 0;

const findAp = (id) => state.access_points.find((ap) => ap.id === id);
const unusedId = (id) => (findAp(id) ? unusedId(`${id}+`) : id);
const planned = new Set(site.access_points.map(({ id }) => id));
// One that a fault will add later, or added earlier, is absent and not broken.
const isInstalled = (ap) => planned.has(ap.id) || ap.on_air || ap.faults.length;
const metres = (value) => (value === null ? "–" : `${value.toFixed(1)} m`);

async function refresh() {
  const before = changes;
  const next = await get("state");
  if (before !== changes) return; // it was asked for before a change that is already shown
  show(next);
  await showCoverage();
}

async function change(request) {
  const next = await request;
  changes += 1;
  show(next);
}

function show(next) {
  state = next;
  const { matchers, faults, time_s, walkers, problem } = state;
  write($("subtitle"), problem ?? `${site.name} · ${count(walkers.length, "walker")}`);
  write($("clock"), minutes(time_s));
  write($("pause"), state.paused ? "Run" : "Pause");
  const speeds = [...new Set([...SPEEDS, state.speed])].sort((a, b) => a - b);
  showOptions(
    $("speed"),
    speeds.map((speed) => [String(speed), `${speed}×`]),
  );
  if (document.activeElement !== $("speed")) $("speed").value = state.speed;
  const ids = state.access_points.filter(isInstalled).map(({ id }) => [id, id]);
  showOptions($("fault-ap"), ids);
  showOptions($("single-layers"), ids);
  showMatchers(matchers);
  showChart(matchers, faults, time_s);
  showFaults(faults.filter(({ end_s }) => !(end_s <= time_s + 1e-3)));
  map.show({ aps: showAccessPoints(), dots: walkers.slice(0, MOST_WALKERS).flatMap(dotsOf) });
}

function showOptions(parent, pairs) {
  const items = pairs.map(([id, text]) => ({ id, text }));
  sync(
    parent,
    items,
    ({ id, text }) => new Option(text, id),
    () => {},
  );
}

function showMatchers(matchers) {
  const items = matchers.map((matcher, index) => ({
    ...matcher,
    id: `${index}`,
    hue: `m${index % 6}`,
  }));
  const score = ({ name, hue }) => html("li", { class: hue }, html("b"), html("span", {}, name));
  sync($("scores"), items, score, (row, { error_m }) => write(row.firstChild, metres(error_m)));
  const key = ({ name, hue }) => html("span", {}, html("i", { class: `key ${hue}` }), name);
  sync($("matcher-keys"), items, key, () => {});
}

function dotsOf({ device, x, y, floor, estimates }) {
  const dot = (estimate, index) =>
    estimate
      ? { ...estimate, id: `${index} ${device}`, classes: `m${index % 6}`, from: [x, y] }
      : [];
  return [...estimates.flatMap(dot), { id: `true ${device}`, x, y, floor, classes: "walker" }];
}

function showAccessPoints() {
  const believer = state.matchers.find(({ beliefs }) => beliefs);
  const kinds = new Map(state.faults.map(({ name, kind }) => [name, kind]));
  const aps = state.access_points.filter(isInstalled).map((ap) => {
    const belief = believer?.beliefs[ap.id];
    const suspected = isSuspect(belief) && `${belief.state}?`;
    const faulty = ap.faults.map((name) => kinds.get(name)).find((kind) => !OF_A_PLACE.has(kind));
    const truth = ap.on_air ? (faulty ?? "on air") : "off air";
    const tone = !ap.on_air ? "bad" : faulty || suspected ? "warn" : "good";
    return { ...ap, silent: !ap.on_air, faulty, suspected, tone, note: truth };
  });
  const suspects = aps.filter(({ suspected }) => suspected).map(({ id }) => id);
  showHealth(aps, believer ? suspicion(believer.name, suspects) : "");
  return aps;
}

function showFaults(faults) {
  const items = faults.map(({ name, kind, ap, start_s, end_s, ...keys }) => {
    const stale = start_s > state.time_s + 1e-3;
    const when = `${stale || end_s ? "from" : "since"} ${minutes(start_s)}`;
    const settings = Object.entries(keys).map(([key, value]) => `${key} ${JSON.stringify(value)}`);
    return {
      id: name,
      title: ap ? `${kind} · ${[ap].flat().join(", ")}` : kind,
      detail: [end_s ? `${when} to ${minutes(end_s)}` : when, ...settings].join(" · "),
      stale,
    };
  });
  showList($("faults"), items, "Clear", (name) => change(remove("faults", name)));
}

async function showCoverage() {
  const { value: ap, dataset } = $("layer").selectedOptions[0];
  const off = "off" in dataset;
  const sources = state.access_points.map(
    (each) => each.on_air && [each.x, each.y, each.floor, each.step_db],
  );
  const wanted = JSON.stringify([ap, off, map.floor, sources]);
  if (wanted === layerShown) return;
  const query = new URLSearchParams({ floor: map.floor, ...(ap && { ap }) });
  const layer = off ? null : await get(`coverage?${query}`);
  map.setCoverage(layer && picture(layer.dbm), layer?.bounds);
  $("scale").hidden = off;
  layerShown = wanted;
}

const changeAp = (id, keys) => change(post(`access_points/${encodeURIComponent(id)}`, keys));
// Walls stand on round numbers, and an access point on a wall line would need a side.
const round = (value) => (Math.floor(value * 10) * 10 + 5) / 100;

map.onApClick = (id) => changeAp(id, { on_air: !findAp(id).on_air });
map.onApDrop = (id, to) => changeAp(id, { to: to.map(round) });
map.setSite(site);
$("fault-kind").append(...Object.keys(FAULTS).map((text) => new Option(text)));
$("inject").onclick = () => {
  const ap = findAp($("fault-ap").value);
  const fault = FAULTS[$("fault-kind").value]({ ...ap, x: round(ap.x), y: round(ap.y) });
  return change(post("faults", fault));
};
$("pause").onclick = () => change(post("clock", { paused: !state.paused }));
$("speed").onchange = () => change(post("clock", { speed: Number($("speed").value) }));
$("save").onclick = () => download("scenario", "scenario.yaml");
poll(refresh, 220);
