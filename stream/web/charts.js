// The dashboard's charts: a taxon through time, the quality flags, the cytogram and the ship's track.

import { UNITS, byId, colour, degrees, duration, flagName, html, moment, number, percent, svg } from "./elements.js";
import {
  blank, channelAxis, dots, frame, largest, linearAxis, ribbon, smallest, stroke, timeAxis, tooltips,
} from "./plot.js";

const TIME_MARGINS = { left: 68, right: 20 };
const UNKNOWN = -1;
const [INK, RULE, FLAGGED] = ["#1c2b33", "#c3ced3", "#d98a00"];
const VIRIDIS = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725"];

export function taxonOf(bins, name) {
  const index = bins.taxa.indexOf(name);
  const row = (matrix) => matrix[index] ?? bins.time.map(() => null);
  return { estimate: row(bins.estimate), low: row(bins.low), high: row(bins.high), colour: colour(index) };
}

export function describe({ estimate, low, high }, i, unit) {
  const { text, title } = UNITS[unit];
  return `${text(estimate[i])}${title.replace(/^%?\s?/, " ")} (${text(low[i])} to ${text(high[i])})`;
}

// The bins' own extent, as the first and the last may reach past the range that was asked for.
export const extent = ({ start, end, bins }) => [
  Math.min(start, bins.time[0] ?? start),
  Math.max(end, (bins.time.at(-1) ?? -Infinity) + bins.length),
];

export function drawAbundance(series, name) {
  const { bins, unit } = series;
  const element = byId("abundance");
  const taxon = taxonOf(bins, name);
  byId("taxon").textContent = name ?? "Abundance";
  byId("abundance-note").textContent =
    `${moment(series.start)} to ${moment(series.end)} UTC · bins of ${duration(bins.length)} · 95% interval · drag to zoom`;
  if (!bins.time.length) return blank(element, "No events in this range.");
  if (taxon.estimate.every((value) => value === null)) {
    return blank(element, "No values here. Cells/mL need an analysed volume; % of events does not.");
  }
  // One bin with a handful of events has a vast interval, which must not flatten all the others.
  const top = Math.min(largest(taxon.high), 2 * largest(taxon.estimate) || Infinity);
  const options = { ...TIME_MARGINS, bottom: 24, yTitle: UNITS[unit].title };
  const plot = frame(element, timeAxis(...extent(series)), linearAxis(0, 1.05 * top, UNITS[unit].tick), options);
  plot.add(...ribbon(bins, taxon, plot.x, plot.y, taxon.colour, 2));
  const middles = bins.time.map((start) => [plot.x(start + bins.length / 2)]);
  tooltips(element, middles, (i) => `${moment(bins.time[i])} UTC\n${describe(taxon, i, unit)}`);
}

export function drawQuality(series) {
  const { bins, meanings } = series;
  const element = byId("quality");
  if (!bins.time.length) return blank(element, "");
  const flags = Object.keys(bins.flags);
  const rows = { ...linearAxis(flags.length - 0.5, flags.length), high: -0.5 };
  rows.ticks = () => flags.map((flag, row) => [row, flagName(flag)]);
  const plot = frame(element, timeAxis(...extent(series)), rows, { ...TIME_MARGINS, top: 2, bottom: 2 });
  flags.forEach((flag, row) => {
    const block = (start) => {
      const width = Math.max(plot.x(start + bins.length) - plot.x(start), 2);
      return `M${plot.x(start)} ${plot.y(row) - 4}h${width}v8h${-width}Z`;
    };
    const raised = bins.time.filter((_, i) => bins.flags[flag][i]);
    plot.add(svg("path", { d: raised.map(block).join(""), fill: FLAGGED, "data-flag": flag }));
  });
  tooltips(element, bins.time.map((start) => [plot.x(start + bins.length / 2)]), (i) => {
    const raised = flags.filter((flag) => bins.flags[flag][i]).map((flag) => meanings[flag]);
    const counts = `${number(bins.events[i])} events, ${percent(bins.unknown[i] / (bins.events[i] || 1))} unknown`;
    return [`${moment(bins.time[i])} UTC`, counts, ...raised].join("\n");
  });
}

const crosses = (points) =>
  stroke(points.map(([x, y]) => `M${x} ${y}m-2.5-2.5l5 5m0-5l-5 5`).join(""), INK, 1.1, { class: "unknown" });
const swatch = (mark) => svg("svg", { width: 10, height: 10 }, mark);

export function drawCytogram({ channels, values, taxa, labels }, xName, yName, name, order) {
  const element = byId("cytogram");
  byId("cytogram-key").replaceChildren();
  if (!labels.length) return blank(element, "No events were kept from this range.");
  const [across, up] = [xName, yName].map((channel) => values[channels.indexOf(channel)]);
  const plot = frame(element, channelAxis(across), channelAxis(up), { xTitle: xName, yTitle: yName });
  const points = labels.map((_, i) => [plot.x(across[i]), plot.y(up[i])]);
  const of = (label) => points.filter((_, i) => labels[i] === label);
  const hue = (taxon) => colour(Math.max(order.indexOf(taxon), 0));
  const [chosen, unknown] = [taxa.includes(name) ? of(taxa.indexOf(name)) : [], of(UNKNOWN)];
  plot.add(
    ...taxa.map((taxon, label) => dots(taxon === name ? [] : of(label), hue(taxon), 3, { opacity: 0.4 })),
    dots(chosen, "#fff", 5.5),
    dots(chosen, hue(name), 4, { class: "chosen" }),
    crosses(unknown),
  );
  tooltips(element, points, (i) => taxa[labels[i]] ?? "unknown");
  byId("cytogram-key").append(
    html("span", {}, swatch(dots([[5, 5]], hue(name), 7)), ` ${name}`),
    html("span", {}, swatch(crosses([[5, 5]])), ` unknown (${unknown.length} of ${labels.length.toLocaleString("en")})`),
  );
}

export function drawTrack({ bins, unit }, name) {
  const element = byId("track");
  const fixes = bins.time.map((_, i) => i).filter((i) => (bins.latitude?.[i] ?? null) !== null && bins.longitude[i] !== null);
  byId("track-note").textContent = fixes.length ? name : "";
  byId("track-key").replaceChildren();
  if (!fixes.length) return blank(element, "No position in this range. It comes from the run's underway log.");
  const north = fixes.map((i) => bins.latitude[i]);
  let previous = bins.longitude[fixes[0]]; // unwrapped, so that the date line does not cut the track
  const east = fixes.map((i) => (previous = bins.longitude[i] + 360 * Math.round((previous - bins.longitude[i]) / 360)));

  // A mile east is as long as a mile north, at the middle latitude.
  const [width, height] = [Math.max(element.clientWidth - 70, 1), Math.max(element.clientHeight - 30, 1)];
  const middle = (values) => (smallest(values) + largest(values)) / 2;
  const span = (values) => largest(values) - smallest(values);
  const squeeze = Math.max(Math.cos((middle(north) * Math.PI) / 180), 0.02);
  const perPixel = 1.15 * Math.max((span(east) * squeeze) / width, span(north) / height, 0.01 / height);
  const axis = (values, length, sides) =>
    linearAxis(middle(values) - length / 2, middle(values) + length / 2, (value) => degrees(value, sides));
  const axes = [axis(east, (perPixel * width) / squeeze, "EW"), axis(north, perPixel * height, "NS")];
  const plot = frame(element, ...axes, { bottom: 24 });

  const taxon = taxonOf(bins, name);
  const top = Math.max(largest(fixes.map((i) => taxon.estimate[i])), 0);
  const shade = (value) => (value === null ? RULE : VIRIDIS[Math.min(Math.floor((8 * value) / (top || 1)), 7)]);
  const points = fixes.map((_, k) => [plot.x(east[k]), plot.y(north[k])]);
  plot.add(
    stroke(`M${points.join("L")}`, RULE, 1),
    ...fixes.map((i, k) => dots([points[k]], shade(taxon.estimate[i]), 8, { class: "fix" })),
    svg("circle", { cx: points.at(-1)[0], cy: points.at(-1)[1], r: 8, fill: "none", stroke: INK, "stroke-width": 2 }),
  );
  tooltips(element, points, (k) => {
    const place = `${degrees(north[k], "NS")} ${degrees(east[k], "EW")}`;
    return `${moment(bins.time[fixes[k]])} UTC\n${place}\n${describe(taxon, fixes[k], unit)}`;
  });
  const shades = VIRIDIS.map((fill, i) => svg("rect", { x: 16 * i, width: 16, height: 10, fill }));
  const highest = unit === "share" ? percent(top) : `${number(top)} cells/mL`;
  byId("track-key").append("0", svg("svg", { width: 128, height: 10 }, ...shades), `${highest} · ○ latest`);
}
