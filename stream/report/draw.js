// Every chart of a report reaches plotly through draw().
"use strict";

// Plotly reads labels as a dialect of HTML, so every string in a figure is escaped, whoever wrote it.
function asText(value) {
  if (typeof value === "string") {
    return value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");
  }
  if (Array.isArray(value)) return value.map(asText);
  if (value?.constructor === Object) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asText(item)]));
  }
  return value;
}

function draw(element, data, layout) {
  const page = getComputedStyle(document.body);
  const token = (name) => page.getPropertyValue(name).trim();
  const axis = {
    automargin: true,
    gridcolor: token("--grid"),
    linecolor: token("--rule"),
    tickcolor: token("--rule"),
    ticks: "outside",
    ticklen: 4,
    zeroline: false,
    exponentformat: "SI",
    minexponent: 4,
    title: { standoff: 8, font: { size: 13 } },
  };
  const template = {
    layout: {
      font: { family: page.fontFamily, size: 12, color: token("--ink") },
      paper_bgcolor: token("--card"),
      plot_bgcolor: token("--card"),
      margin: { l: 56, r: 16, t: 24, b: 48 },
      hovermode: "closest",
      hoverlabel: { namelength: -1, bgcolor: token("--card"), font: { color: token("--ink") } },
      legend: { itemsizing: "constant", tracegroupgap: 0, bgcolor: "rgba(0,0,0,0)" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  return Plotly.react(element, asText(data), { template, ...asText(layout) }, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: "chart" },
  });
}
