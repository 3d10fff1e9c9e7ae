// Scales, axes and marks in SVG. The reports' plotly takes longer to load than this page may in all.

import { byId, compact, html, iso, svg } from "./elements.js";

const CLOCK_STEPS = [1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;
const MONTH_DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

export const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? most), -Infinity);
export const smallest = (values) => values.reduce((least, value) => Math.min(least, value ?? least), Infinity);

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * decade >= least) * decade;
}

// An axis has limits, a `warp` that makes it linear, and at most `count` ticks as [value, text].
export function linearAxis(low, high, text = compact) {
  if (!(high > low)) high = low + 1;
  const ticks = (count) => multiples(roundStep((high - low) / count), low, high).map((v) => [v, text(v)]);
  return { low, high, warp: (value) => value, ticks };
}

export function timeAxis(start, end) {
  function ticks(count) {
    const least = (end - start) / count;
    const step = CLOCK_STEPS.find((step) => step >= least) ?? roundStep(Math.max(least / DAY, 1)) * DAY;
    const day = (time) => (step > 30 * DAY ? iso(time).slice(0, 10) : MONTH_DAY.format(time * 1000));
    const clock = (time) => iso(time).slice(11, step < 60 ? 19 : 16);
    return multiples(step, start, end).map((time) => [time, time % DAY ? clock(time) : day(time)]);
  }
  return { ...linearAxis(start, end), ticks };
}

// The cytometrist's scale: logarithmic for signals, and linear in the noise around zero.
export function channelAxis(values) {
  const sorted = Float64Array.from(values).sort();
  const [least, most] = [sorted[0], sorted.at(-1)];
  const positive = sorted.filter((value) => value > 0);
  const faint = positive[Math.floor(positive.length / 50)];
  if (!(most > 30 * faint)) return linearAxis(least - (most - least) / 30, most + (most - least) / 30);
  const knee = 10 ** Math.floor(Math.log10(Math.max(faint, -least / 3)));
  const warp = (value) => Math.asinh(value / knee);
  const low = knee * Math.sinh(Math.floor(2 * warp(least) - 0.2) / 2);
  const high = knee * Math.sinh(Math.ceil(2 * warp(most) + 0.2) / 2);
  const decades = multiples(1, Math.log10(knee) - 0.5, Math.log10(high)).map((power) => 10 ** power);
  const marks = [...decades.map((value) => -value), 0, ...decades].filter((value) => value >= low);
  return { low, high, warp, ticks: () => marks.map((value) => [value, compact(value)]) };
}

function scale({ low, high, warp }, from, to) {
  const [origin, slope] = [warp(low), (to - from) / (warp(high) - warp(low))];
  return (value) => Math.round(10 * (from + (warp(value) - origin) * slope)) / 10;
}

// Draws the axes into `element`. Returns the scales to pixels, and `add` for marks inside the axes.
export function frame(element, xAxis, yAxis, { xTitle, yTitle, left = 58, right = 12, top = 6, bottom = 38 }) {
  const [width, height] = [element.clientWidth, element.clientHeight];
  const [x, y] = [scale(xAxis, left, width - right), scale(yAxis, height - bottom, top)];
  const [inner, tall] = [Math.max(width - left - right, 1), Math.max(height - top - bottom, 1)];
  const [across, up] = [xAxis.ticks(Math.max(inner / 70, 2)), yAxis.ticks(Math.max(tall / 32, 2))];
  const label = (text, x, y, anchor, more) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);
  const grid = [...across.map(([v]) => `M${x(v)} ${top}v${tall}`), ...up.map(([v]) => `M${left} ${y(v)}h${inner}`)];
  const area = svg("svg", { x: left, y: top, width: inner, height: tall, viewBox: [left, top, inner, tall] });
  element.replaceChildren(
    svg("svg", { role: "img", "aria-label": element.id },
      svg("path", { class: "grid", d: grid.join("") }),
      ...(bottom > 16 ? across : []).map(([v, text]) => label(text, x(v), height - bottom + 16, "middle")),
      ...up.map(([v, text]) => label(text, left - 7, y(v) + 4, "end")),
      label(xTitle ?? "", left + inner / 2, height - 4, "middle", { class: "title" }),
      label(yTitle ?? "", -top - tall / 2, 12, "middle", { class: "title", transform: "rotate(-90)" }),
      area,
    ),
  );
  return { x, y, add: (...marks) => area.append(...marks) };
}

export function blank(element, text) {
  element.replaceChildren(html("p", { class: "soft" }, text));
  element.onpointermove = element.onpointerdown = null;
}

export const stroke = (d, colour, width, more = {}) =>
  svg("path", { d, stroke: colour, "stroke-width": width, fill: "none", ...more });

// One path holds any number of dots, as strokes of no length with round ends.
export const dots = (points, colour, size, more) =>
  stroke(points.map(([x, y]) => `M${x} ${y}h0`).join(""), colour, size, more);

// A line inside its interval, broken wherever a bin is missing or has no value.
export function ribbon({ time, length }, { estimate, low, high }, x, y, colour, width) {
  const runs = [];
  time.forEach((start, i) => {
    if (estimate[i] === null) return;
    if (runs.at(-1)?.at(-1) === i - 1 && start - time[i - 1] === length) runs.at(-1).push(i);
    else runs.push([i]);
  });
  const points = (run, values) => run.map((i) => [x(time[i] + length / 2), y(values[i])]);
  const outline = (run) => `M${[...points(run, high), ...points(run, low).reverse()].join("L")}Z`;
  const lone = runs.filter((run) => run.length === 1);
  return [
    svg("path", { class: "band", d: runs.map(outline).join(""), fill: colour, opacity: 0.22 }),
    stroke(lone.map(outline).join(""), colour, 2 * width, { opacity: 0.3 }),
    stroke(runs.map((run) => `M${points(run, estimate).join("L")}`).join(""), colour, width, { class: "line" }),
    dots(lone.flatMap((run) => points(run, estimate)), colour, 3 * width),
  ];
}

export function pointer(element, event) {
  const box = element.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// Describes the point nearest to the pointer. A point with no y is measured along x alone.
export function tooltips(element, points, describe) {
  const tip = byId("tip");
  element.onpointerleave = () => (tip.hidden = true);
  element.onpointermove = element.onpointerdown = (event) => {
    const [px, py] = pointer(element, event);
    const distances = points.map(([x, y = py]) => Math.hypot(x - px, y - py) || 0);
    const nearest = smallest(distances);
    tip.hidden = nearest > 30;
    if (tip.hidden) return;
    tip.textContent = describe(distances.indexOf(nearest));
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8), 0)}px`;
    tip.style.top = `${Math.max(event.clientY - tip.offsetHeight - 10, 0)}px`;
  };
}

// Calls `chosen` with two fractions of the way along the axes, after a drag across them.
export function onDrag(element, chosen) {
  let drag = null;
  element.addEventListener("pointerdown", (event) => {
    const area = element.querySelector("svg svg");
    if (!area || event.button) return;
    drag = { from: pointer(element, event)[0], box: area.viewBox.baseVal, brush: svg("rect", { class: "brush" }) };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const to = pointer(element, event)[0];
    const place = { x: Math.min(drag.from, to), width: Math.abs(to - drag.from), height: element.clientHeight };
    for (const [name, value] of Object.entries(place)) drag.brush.setAttribute(name, value);
    element.querySelector("svg svg")?.append(drag.brush);
  });
  element.addEventListener("pointerup", (event) => {
    const ends = drag ? [drag.from, pointer(element, event)[0]] : [0, 0];
    const along = (x) => Math.min(Math.max((x - drag.box.x) / drag.box.width, 0), 1);
    if (Math.abs(ends[1] - ends[0]) > 8) chosen(along(smallest(ends)), along(largest(ends)));
  });
  element.addEventListener("lostpointercapture", () => {
    drag?.brush.remove();
    drag = null;
  });
}
