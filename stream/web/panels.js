// The parts of the dashboard that are read, not plotted: state, notices, headline facts, taxa and jobs.

import { describe, extent, taxonOf } from "./charts.js";
import { UNITS, byId, degrees, duration, flagName, html, moment, number, percent, svg, update } from "./elements.js";
import { largest, ribbon, stroke } from "./plot.js";

const STATES = { live: "Live", waiting: "Waiting for events", stale: "Stale", stopped: "Not running", offline: "No connection" };
const WATER = [[/^(sst|(sea|ocean|water)?.?te?mp)/i, " °C"], [/^(sss|sal)/i, " salinity"]];

export function showState({ status, sources, series, lostAt, refusal }) {
  const state = lostAt ? "offline" : (status?.state ?? "waiting");
  const notices = [];
  const notice = (text, kind = "") => notices.push(html("p", { class: `warning ${kind}` }, text));
  const newest = largest(sources.map((source) => source.last));
  if (state === "offline") {
    notice(`No connection to phytostream since ${moment(lostAt)} UTC. All that this page shows is stale.`, "bad");
  } else if (state === "stale") {
    const silence = duration(status.now - status.last_event);
    notice(`These data are stale: no events have come for ${silence}. Check the instrument.`, "bad");
  } else if (state === "stopped") {
    const end = sources.length ? ` They end at ${moment(newest)} UTC.` : "";
    notice(`The pipeline is not running, so these data are not live.${end}`);
  } else if (state === "waiting" && sources.length) {
    notice(`No events have come since the run started, so these data are stale. They end at ${moment(newest)} UTC.`);
  } else if (state === "live") {
    const shown = sources.find((source) => source.name === series?.source);
    if (shown && newest - shown.last > status.stale_after) {
      notice(`The data of ${shown.name} are stale: they end ${duration(newest - shown.last)} before another source's.`);
    }
  }
  if (refusal) notice(refusal, "bad");
  for (const alarm of status?.alarms ?? []) notice(alarm.message, "bad");
  update(byId("notices"), notices);
  byId("state").className = state;
  if (byId("state").textContent !== STATES[state]) byId("state").textContent = STATES[state];
  byId("store").textContent = status?.store ?? "";
  document.title = `${STATES[state]} · phytostream`;
  if (status) update(byId("facts"), [flow(status, state), ...(series?.latest ? waterFacts(series) : [])]);
}

const fact = (name, value, detail, kind = "") =>
  html("div", { class: "card" }, html("dt", {}, name), html("dd", { class: kind }, value), html("dd", { class: "soft" }, detail));

function flow({ rate, now, last_event: last, free_bytes: free }, state) {
  if (state === "offline" || state === "stopped") return fact("Events a second", "–", "nothing is arriving");
  const parts = [last === null ? "none yet" : `last ${duration(now - last)} ago`];
  if (free !== null) parts.push(`${number(free / 1e9)} GB free`);
  return fact("Events a second", number(rate), parts.join(" · "), state === "stale" ? "flagged" : "");
}

function waterFacts({ latest, meanings }) {
  const raised = Object.keys(latest.flags).filter((flag) => latest.flags[flag][0]);
  const [[events], [unknown], [volume]] = [latest.events, latest.unknown, latest.volume_ml];
  const quality = raised.length
    ? fact("Quality flags", raised.map(flagName).join(", "), raised.map((flag) => meanings[flag]).join(" "), "flagged")
    : fact("Quality flags", "none", "on the latest window", "good");
  const facts = [
    quality,
    fact("Latest window", `${events.toLocaleString("en")} events`, volume ? `in ${number(1000 * volume)} µL` : "no analysed volume"),
    fact("Unknown", percent(events ? unknown / events : null), "like no taxon of the model", raised.includes("unknown") ? "flagged" : ""),
  ];
  if (typeof latest.latitude?.[0] === "number" && latest.longitude[0] !== null) {
    const readings = WATER.flatMap(([pattern, unit]) => {
      const [value] = Object.entries(latest.underway).find(([name]) => pattern.test(name))?.[1] ?? [];
      return typeof value === "number" ? [value.toFixed(1) + unit] : [];
    });
    const place = `${degrees(latest.latitude[0], "NS", 2)} ${degrees(latest.longitude[0], "EW", 2)}`;
    facts.push(fact("Position", place, readings.join(" · ")));
  }
  return facts;
}

// The taxa, most abundant first.
function ranked({ bins, latest }) {
  if (!latest) return [];
  const now = (name) => latest.estimate[latest.taxa.indexOf(name)]?.[0] ?? -1;
  return [...bins.taxa].sort((a, b) => now(b) - now(a));
}

export function showTaxa(series, chosen) {
  const { bins, latest, unit } = series;
  const [start, end] = extent(series);
  const longest = largest(latest?.high.flat() ?? []);
  const along = (value) => (value ? (100 * value) / longest : 0);
  const stretched = (...marks) => svg("svg", { viewBox: "0 0 100 16", preserveAspectRatio: "none" }, ...marks);
  const rows = ranked(series).map((name) => {
    const [past, now] = [taxonOf(bins, name), taxonOf(latest, name)];
    const top = Math.min(largest(past.high), 2 * largest(past.estimate)) || 1;
    const x = (time) => Math.round((1000 * (time - start)) / (end - start)) / 10;
    const y = (value) => Math.round(155 - (150 * value) / top) / 10;
    return html("button", { value: name, "aria-pressed": name === chosen, title: `${name}: ${describe(now, 0, unit)}` },
      html("span", { class: "name" }, name),
      stretched(...ribbon(bins, past, x, y, past.colour, 1)),
      stretched(
        svg("rect", { y: 3, height: 10, width: along(now.estimate[0]), fill: past.colour }),
        stroke(`M${along(now.low[0])} 8H${along(now.high[0])}`, "#1c2b33", 1),
      ),
      html("span", { class: "number" }, UNITS[unit].text(now.estimate[0])),
    );
  });
  const focused = byId("taxa").querySelector(":focus")?.value;
  byId("taxa").replaceChildren(...rows);
  rows.find((row) => row.value === focused)?.focus({ preventScroll: true });
  byId("water-note").textContent = latest ? `trend, and ${UNITS[unit].title} at ${moment(latest.time[0])} UTC` : "";
}

export function showJobs(jobs) {
  const row = (job) =>
    html("tr", {},
      html("td", {}, job.url ? html("a", { href: job.url, target: "_blank" }, job.title) : job.title),
      html("td", { class: job.status }, job.status),
      html("td", {}, moment(Date.parse(job.submitted) / 1000)),
      html("td", {}, job.cause ?? [...job.findings, ...(job.report && !job.url ? [job.report] : [])].join("\n")),
    );
  const header = html("tr", {}, ...["Job", "Status", "Submitted, UTC", "Result"].map((name) => html("th", {}, name)));
  const none = html("p", { class: "soft" }, "None yet. The analyses that the run forwards appear here, with their reports.");
  update(byId("jobs"), [jobs.length ? html("table", {}, header, ...jobs.map(row)) : none]);
}
