// Polls the API and draws. The user's choices live in the address, so a reload or a bookmark keeps them.

import { drawAbundance, drawCytogram, drawQuality, drawTrack, extent } from "./charts.js";
import { byId, iso, offer } from "./elements.js";
import { showJobs, showState, showTaxa } from "./panels.js";
import { largest, onDrag } from "./plot.js";

const POLL_MS = 2000;
// After an update the page rests this many times as long as the update took, to leave the machine to the pipeline.
const REST = 40;
const LONGEST_REST_MS = 60_000;

const choices = new URLSearchParams(location.hash.slice(1));
const known = { status: null, sources: [], series: null, sample: null, lostAt: null, refusal: null };
const pace = { revision: null, restUntil: 0, cost: 0, newest: 0 };

class Refusal extends Error {}

async function get(path, query = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(30_000) });
  if (response.ok) return response.json();
  throw new Refusal((await response.json().catch(() => ({}))).error ?? "The server failed. Its log says why.");
}

const pick = (key, names, fallback) => (names.includes(choices.get(key)) ? choices.get(key) : fallback);

function selection() {
  const names = known.sources.map((source) => source.name);
  const newest = known.sources.reduce((a, b) => (b.last - a.last > known.status.stale_after ? b : a)).name;
  const source = pick("source", names, known.series?.source ?? newest);
  const ranges = [...byId("range").options].map((option) => option.value);
  const range = pick("range", ranges, byId("range").dataset.default);
  offer(byId("source"), names, source);
  byId("range").value = range;
  byId("custom").hidden = range !== "custom";
  if (range !== "custom") return range === "all" ? { source } : { source, last: range };
  const limits = ["start", "end"].filter((key) => Date.parse(`${choices.get(key)}Z`));
  for (const key of limits) if (document.activeElement !== byId(key)) byId(key).value = choices.get(key);
  return { source, ...Object.fromEntries(limits.map((key) => [key, Date.parse(`${choices.get(key)}Z`) / 1000])) };
}

async function load() {
  const [began, turn] = [performance.now(), ++pace.newest];
  const { revision } = known.status;
  known.sources = await get("sources");
  if (!known.sources.length) return;
  const query = selection();
  const unit = pick("unit", ["cells_per_ml", "share"]);
  const [series, sample] = await Promise.all([get("series", { ...query, ...(unit && { unit }) }), get("events", query)]);
  if (turn !== pace.newest) return; // the user has chosen again meanwhile
  Object.assign(known, { series, sample });
  byId("download").href = `api/export.csv?${new URLSearchParams(query)}`;
  byId("download").hidden = byId("panels").hidden = false;
  byId("unit").value = series.unit;
  showState(known);
  draw();
  const cost = performance.now() - began; // the lesser of two, so that one slow answer does not freeze the page
  const rest = Math.min(REST * Math.min(cost, pace.cost), LONGEST_REST_MS);
  Object.assign(pace, { revision, cost, restUntil: performance.now() + rest });
}

function draw() {
  const { series, sample } = known;
  if (!series) return;
  const peaks = series.bins.low.map(largest); // until the user chooses, follow the taxon that peaks highest
  const taxon = pick("taxon", series.bins.taxa, series.bins.taxa[peaks.indexOf(largest(peaks))]);
  const { channels } = sample;
  const like = (...patterns) => patterns.map((pattern) => channels.find((name) => pattern.test(name))).find(Boolean);
  const x = pick("x", channels, like(/fsc|fws|fls|forward/i) ?? channels[0]);
  const y = pick("y", channels, like(/chl/i, /red|flr/i, /fl3/i, /ssc|sws/i) ?? channels.find((name) => name !== x) ?? x);
  offer(byId("x"), channels, x);
  offer(byId("y"), channels, y);
  drawAbundance(series, taxon);
  drawQuality(series);
  drawCytogram(sample, x, y, taxon, series.bins.taxa);
  drawTrack(series, taxon);
  showTaxa(series, taxon);
}

async function attempt(work) {
  try {
    await work();
    known.lostAt = known.refusal = null;
  } catch (error) {
    const refused = error instanceof Refusal;
    known.refusal = refused ? error.message : null;
    known.lostAt = refused ? null : (known.lostAt ?? Math.round(Date.now() / 1000));
    pace.revision = null;
    if (!refused) console.error(error);
  }
  showState(known);
}

async function refresh() {
  const [status, jobs] = await Promise.all([get("status"), get("jobs")]);
  known.status = status;
  byId("range").dataset.default ??= status.state === "stopped" ? "all" : "86400";
  showJobs(jobs);
  const rested = status.state === "stopped" || performance.now() >= pace.restUntil;
  if (status.revision !== pace.revision && rested) await load();
}

async function poll() {
  if (!document.hidden || !known.status) await attempt(refresh);
  setTimeout(poll, POLL_MS);
}

function choose(changes, reload) {
  for (const [key, value] of Object.entries(changes)) choices.set(key, value);
  history.replaceState(null, "", `#${choices}`);
  if (reload) attempt(load);
  else draw();
}

function zoom(from, to) {
  const [start, end] = extent(known.series);
  choose({ range: "custom", start: iso(start + from * (end - start)), end: iso(start + to * (end - start)) }, true);
}

for (const id of ["source", "range", "start", "end", "unit", "x", "y"]) {
  byId(id).onchange = ({ target: { value } }) =>
    id === "range" && value === "custom" && known.series ? zoom(0, 1) : choose({ [id]: value }, !["x", "y"].includes(id));
}
byId("taxa").onclick = ({ target }) => target.closest("button") && choose({ taxon: target.closest("button").value });
onDrag(byId("abundance"), zoom);
addEventListener("resize", draw);
poll();
