// Elements and the text in them. Strings only ever become text nodes, so no name can be read as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Leaves what has not changed alone, so that an open list, a selection or a click survives an update.
export function update(parent, children) {
  const same = (child, i) => child.isEqualNode(parent.children[i]);
  if (children.length !== parent.children.length || !children.every(same)) parent.replaceChildren(...children);
}

export function offer(select, names, chosen) {
  update(select, names.map((name) => html("option", { value: name }, name)));
  select.value = chosen;
}

const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, maximumFractionDigits: 3, roundingPriority: "lessPrecision" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

export const number = (value) => (value === null ? "–" : (Math.abs(value) < 1 ? SMALL : SIGNIFICANT).format(value));
export const compact = (value) => COMPACT.format(value).replace("K", "k");
export const percent = (share) => (share === null ? "–" : `${number(100 * share)}%`);
export const iso = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
export const moment = (seconds) => iso(seconds).replace("T", " ").replace(/:00$/, "");

export function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Number((Math.max(seconds, 0) / size).toFixed(size > 60 ? 1 : 0))} ${unit}`;
}

export function degrees(value, [positive, negative], digits) {
  const wrapped = ((((value + 180) % 360) + 360) % 360) - 180;
  const size = Math.abs(wrapped).toFixed(digits ?? 4);
  return `${digits ? size : Number(size)}°${wrapped < 0 ? negative : positive}`;
}

export const UNITS = {
  cells_per_ml: { title: "cells/mL", text: (cells) => (cells >= 999_500 ? compact(Number(cells.toPrecision(3))) : number(cells)), tick: compact },
  share: { title: "% of cells", text: percent, tick: (share) => `${compact(100 * share)}%` },
};

export const flagName = (flag) => (flag === "unknown" ? "unknowns" : flag.replace("_", " "));

const PALETTE = getComputedStyle(document.documentElement).getPropertyValue("--taxa").trim().split(" ");
export const colour = (index) => PALETTE[index % PALETTE.length];
