// Numbers, units and names as people read them.
"use strict";

const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

/** For each unit, [symbol, size, used from] in ascending order. */
const SCALES = {
  seconds: [
    ["µs", 1e-6, 0],
    ["ms", 1e-3, 1e-3],
    ["s", 1, 1],
    ["h", 3600, 7200],
    ["days", 86400, 259200],
  ],
  share: [["%", 0.01, 0]],
  gib: [["GiB", 1, 0]],
  tokens_per_s: [["tokens/s", 1, 0]],
  tflops: [["TFLOP/s", 1, 0]],
  gpu_hours: [["GPU-hours", 1, 0]],
  gpu_seconds: [
    ["GPU-s", 1, 0],
    ["GPU-hours", 3600, 36000],
  ],
  usd: [
    ["USD", 1, 0],
    ["million USD", 1e6, 1e6],
  ],
  kwh: [
    ["kWh", 1, 0],
    ["MWh", 1e3, 1e4],
    ["GWh", 1e6, 1e7],
  ],
  kw: [
    ["kW", 1, 0],
    ["MW", 1e3, 1e3],
  ],
  joules: [
    ["J", 1, 0],
    ["kJ", 1e3, 1e3],
    ["MJ", 1e6, 1e6],
  ],
  kg: [
    ["kg", 1, 0],
    ["t", 1e3, 1e4],
  ],
  flops: [
    ["PFLOP", 1e15, 0],
    ["EFLOP", 1e18, 1e18],
  ],
};

/** The scale that suits the largest of these values, so that they can be compared. */
function scaleFor(unit, values) {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const [symbol, size] = (SCALES[unit] ?? [["", 1, 0]]).filter((scale) => largest >= scale[2]).pop();
  return { symbol, size };
}

function plain(value) {
  if (Math.abs(value) >= 1e9) return COMPACT.format(value);
  return (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value + 0);
}

/** Without the symbol. */
function scaled(value, { symbol, size }) {
  if (symbol !== "%" && symbol !== "GiB") return plain(value / size);
  const digits = symbol === "GiB" && value > 0 && value < 0.05 ? 2 : 1;
  return (value / size).toFixed(digits).replace(/^-(?=0\.0$)/, "");
}

/** With the same decimals for all of `values`, so that they line up: three digits or more of the smallest. */
function alignedFormat(values, scale) {
  if (scale.symbol === "%" || scale.symbol === "GiB") return (value) => scaled(value, scale);
  const sizes = values.filter(Boolean).map((value) => Math.abs(value / scale.size));
  const [least, most] = [Math.min, Math.max].map((pick) => sizes.reduce((a, b) => pick(a, b), sizes[0] ?? 1));
  const decimalsOf = (size, digits) => digits - 1 - Math.floor(Math.log10(size));
  const decimals = sizes.every(Number.isInteger) ? 0 : Math.max(0, decimalsOf(most, 4), decimalsOf(least, 3));
  if (decimals > 4 || most >= 1e9) return (value) => scaled(value, scale);
  const format = new Intl.NumberFormat("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
  return (value) => format.format(value / scale.size);
}

function withUnit(value, unit, scale = scaleFor(unit, [value])) {
  if (value === null) return "–";
  return (scaled(value, scale) + (scale.symbol === "%" ? "" : " ") + scale.symbol).trim();
}

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const spaced = (name) => name.replaceAll("_", " ");
const shortened = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const counted = (count, noun) => `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;
const axisTitle = (label, { symbol }) => (symbol ? `${label} (${symbol})` : label);

/** An indented label continues the line above it in the terminal, so here the name says more. */
const labelOf = (info) =>
  capitalised(spaced(info.label.startsWith(" ") ? info.name.replace(/_s$/, "") : info.label));

function cellText(cell) {
  if (typeof cell !== "number") return String(cell);
  return Math.abs(cell) >= 1e9 ? COMPACT.format(cell) : String(Number(cell.toPrecision(10)));
}

const bandText = ([first, last]) => cellText(first) + (first === last ? "" : ` to ${cellText(last)}`);

/** The last part of a key, unless another key ends the same. */
function shortName(key) {
  const last = (each) => each.name.split(".").pop();
  return data.keys.filter((each) => last(each) === last(key)).length > 1 ? key.name : last(key);
}

const settingsOf = (point, keys = varyingKeys) =>
  keys.map((key) => `${shortName(key)} ${cellText(point.varied[key.index])}`);
