"use strict";

// These agree with the style sheet.
const plotHeight = 210, printedWidth = 330, printedWideWidth = 680;
const lightColours = { ink: "#1c2430", faint: "#566070", rule: "#dde2e8", grey: "#7b8490", blue: "#0069a8", orange: "#c45100", green: "#007f5c" };

const plots = new Map();
const overX = series => ["line", "stairs", "band"].includes(series.shape);
const translucent = colour => colour + "38";

function shortNumber(value, digits = 6) {
  if (value == null) return "";
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size != 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential().replace("+", "") : String(rounded);
}

function rangeOf(values, log) {
  const known = values.filter(v => v != null && (!log || v > 0));
  const low = Math.min(...known), high = Math.max(...known);
  if (!known.length) return [1, 10];
  if (log) return [low / 1.2, high * 1.2];
  const room = 0.06 * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - room, high + room];
}

// logTicks are those of every few decades, or 1, 2 and 5 in under two, or even ones in under half of one.
// uPlot's own never end on an axis that starts just under a power of ten.
function logTicks(low, high) {
  const decades = Math.log10(high / low), ticks = [];
  if (!(decades > 1e-9 && decades < 400)) return [];
  if (decades < 0.5) {
    const step = 10 ** Math.floor(Math.log10(high - low)), stride = (high - low) / step < 2 ? step / 2 : (high - low) / step > 5 ? 2 * step : step;
    for (let count = Math.ceil(low / stride); count * stride <= high; count++) ticks.push(count * stride);
    return ticks;
  }
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power++) {
    if (power % Math.ceil(decades / 5) == 0) ticks.push(...(decades < 2 ? [1, 2, 5] : [1]).map(first => first * 10 ** power));
  }
  return ticks.filter(tick => tick >= low && tick <= high);
}

// labelLength is that of the longest label on an axis, which has a digit more than its ends need to differ.
function labelLength([low, high]) {
  const digits = end => Math.min(2 + Math.ceil(Math.log10(1 + Math.abs(end) / (high - low))), 12);
  return Math.max(...[low, high, (high - low) / 7].map(end => shortNumber(end, digits(end) || 1).length), 3);
}

function axisOf(log, colours) {
  const grid = { stroke: colours.rule, width: 1 };
  const axis = { stroke: colours.faint, font: "12px system-ui, sans-serif", grid, ticks: { ...grid, size: 4 }, gap: 3 };
  axis.values = (plot, ticks) => ticks.map(tick => shortNumber(tick, 12));
  return log ? { ...axis, splits: (plot, index, low, high) => logTicks(low, high), filter: (plot, ticks) => ticks } : axis;
}

function drawPoints(plot, series, colour) {
  const pen = plot.ctx, unit = uPlot.pxRatio;
  const at = (x, y) => [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
  pen.strokeStyle = colour;
  pen.fillStyle = series.shape == "cloud" ? translucent(colour) : colour;
  pen.lineWidth = (series.shape == "circle" ? 1 : 2) * unit;
  series.x.forEach((value, i) => {
    if (value == null || series.y[i] == null) return;
    const [x, y] = at(value, series.y[i]), arm = 4 * unit;
    pen.beginPath();
    if (series.shape == "circle") {
      pen.ellipse(x, y, at(1, 0)[0] - x, y - at(0, 1)[1], 0, 0, 2 * Math.PI);
    } else if (series.shape == "crosses") {
      pen.moveTo(x - arm, y - arm); pen.lineTo(x + arm, y + arm); pen.moveTo(x - arm, y + arm); pen.lineTo(x + arm, y - arm);
    } else {
      pen.arc(x, y, series.shape == "rings" ? 1.3 * arm : 0.65 * arm, 0, 2 * Math.PI);
    }
    ["dots", "cloud"].includes(series.shape) ? pen.fill() : pen.stroke();
  });
}

// readout says what is under the pointer.
function readout(plot, chart) {
  const { left, top, idx } = plot.cursor;
  if (!(left >= 0)) return "";
  if (chart.x) {
    const lines = chart.series.filter(series => series.shape != "band" && series.y[idx] != null);
    return `at ${shortNumber(chart.x[idx])}: ` + lines.map(series => `${series.name} ${shortNumber(series.y[idx])}`).join(", ");
  }
  let nearest = "", distance = 20;
  for (const series of chart.series.filter(series => series.shape != "cloud" && series.shape != "circle")) {
    series.x.forEach((x, i) => {
      const own = Math.hypot(plot.valToPos(x, "x") - left, plot.valToPos(series.y[i], "y") - top);
      if (own <= distance) [distance, nearest] = [own, `${series.labels?.[i] || series.name}: ${shortNumber(x, 4)}, ${shortNumber(series.y[i], 4)}`];
    });
  }
  return nearest;
}

// linesOf gives uPlot the series that stand over the chart's x. A value far off the chart is brought nearer.
function linesOf(chart, colours, [low, high]) {
  const near = values => values.map(v => v == null || chart.logY ? v : Math.min(Math.max(v, low - 50 * (high - low)), high + 50 * (high - low)));
  const data = [], series = [{}], bands = [], points = { show: false };
  for (const own of chart.series.filter(overX)) {
    data.push(near(own.y));
    if (own.shape == "band") {
      data.push(near(own.high));
      series.push({ stroke: "transparent", points }, { stroke: "transparent", points });
      bands.push({ series: [series.length - 1, series.length - 2], fill: translucent(colours[own.colour]) });
    } else {
      const paths = own.shape == "stairs" ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear();
      series.push({ stroke: colours[own.colour], width: own.colour == "ink" ? 2.4 : 1.3, points, paths });
    }
  }
  return { data, series, bands };
}

function draw(figure, printing) {
  plots.get(figure)?.destroy();
  const chart = JSON.parse(figure.querySelector("script").textContent), holder = figure.querySelector(".plot");
  const style = getComputedStyle(figure);
  const colours = printing ? lightColours :
    Object.fromEntries(Object.keys(lightColours).map(name => [name, style.getPropertyValue("--" + name).trim()]));
  const width = !printing ? holder.clientWidth : figure.classList.contains("wide") ? printedWideWidth : printedWidth;
  const yRange = chart.yRange ?? rangeOf(chart.series.flatMap(series => series.y.concat(series.high ?? [])), chart.logY);
  // Charts that stand under one another have one margin, so that their times line up.
  const left = 22 + 7 * Math.max(labelLength(yRange), figure.classList.contains("wide") && width > 500 ? 8 : 0), right = 22, top = 8, bottom = 24;
  let xRange = chart.xRange ?? (chart.x ? [chart.x[0], chart.x.at(-1)] : rangeOf(chart.series.flatMap(series => series.x), chart.logX));
  if (chart.round) {
    const middle = (xRange[0] + xRange[1]) / 2, reach = (yRange[1] - yRange[0]) / 2 * (width - left - right) / (plotHeight - top - bottom);
    xRange = [middle - reach, middle + reach];
  }
  const { data, series, bands } = chart.x ? linesOf(chart, colours, yRange) : { data: [[null, null]], series: [{}, {}], bands: [] };
  const output = document.createElement("output");
  holder.replaceChildren(output);
  const drawAllPoints = plot => {
    plot.ctx.save();
    plot.ctx.beginPath();
    plot.ctx.rect(plot.bbox.left, plot.bbox.top, plot.bbox.width, plot.bbox.height);
    plot.ctx.clip();
    chart.series.filter(own => !overX(own)).forEach(own => drawPoints(plot, own, colours[own.colour]));
    plot.ctx.restore();
  };
  plots.set(figure, new uPlot({
    width, height: plotHeight, padding: [top, right, 0, 0], legend: { show: false }, series, bands,
    cursor: { y: false, points: { show: false }, drag: { x: !chart.round } },
    scales: {
      x: { time: false, distr: chart.logX ? 3 : 1, range: (plot, from, to) => from < to ? [from, to] : xRange },
      y: { distr: chart.logY ? 3 : 1, range: () => yRange },
    },
    axes: [{ ...axisOf(chart.logX, colours), size: bottom, space: Math.max(65, 9 * labelLength(xRange)) }, { ...axisOf(chart.logY, colours), size: left, space: 30 }],
    hooks: { draw: [drawAllPoints], setCursor: [plot => output.textContent = readout(plot, chart)] },
  }, [chart.x ?? xRange, ...data], holder));
}

// drawShown draws the charts that can be seen. Unless told to, it leaves those that are drawn already.
function drawShown({ again = false, printing = false } = {}) {
  if (again) {
    plots.forEach(plot => plot.destroy());
    plots.clear();
  }
  for (const figure of document.querySelectorAll("figure")) {
    if (!plots.has(figure) && !figure.closest("[hidden], details:not([open])")) draw(figure, printing);
  }
}
