// The numbers under the answer.
"use strict";

const SERVING_METRICS = [
  "attainment",
  "ttft_mean_s",
  "tpot_mean_s",
  "e2e_p99_s",
  "output_tokens_per_gpu_s",
  "million_tokens_usd",
];

const HEADLINE_METRICS = [
  "mean_wait_s",
  "p95_wait_s",
  "mean_jct_s",
  "step_s",
  "duration_s",
  "cost_usd",
  "billion_tokens_usd",
  "tokens_per_s",
  "mfu",
  "utilization",
  "memory_needed_gib",
  "peak_memory_gib",
  "gpu_hours",
];

/** Of the two costs, that of the whole run says all; of the two memories, the one that decides. */
function headlineMetrics() {
  if (data.kind === "plan") return (tableNamed("options")?.columns ?? []).map(({ name }) => columnNamed(name));
  if (columnNamed("requests")) return SERVING_METRICS.slice(columnNamed("missed_share") ? 0 : 1).map(columnNamed);
  const repeats = (name) =>
    (name === "billion_tokens_usd" && columnNamed("cost_usd")) ||
    (name === "peak_memory_gib" && columnNamed("memory_needed_gib"));
  const first = columnNamed("mean_goodput") ? ["duration_s", "goodput", "cost_usd", "energy_kwh"] : [];
  if (headline && /^(billion_tokens|thousand_rollouts)_/.test(headline.name)) first.unshift(headline.name);
  return [...new Set([...first, ...HEADLINE_METRICS])].filter((name) => !repeats(name)).map(columnNamed);
}

function rangeText(point, metric) {
  const range = rangeOf(point, metric);
  const scale = scaleFor(metric.unit, [valueOf(point, metric)]);
  return range && `${scaled(range[0], scale)} to ${withUnit(range[1], metric.unit, scale)}`;
}

function card(point, metric) {
  const range = rangeText(point, metric);
  return element(
    "div.card",
    element("span", labelOf(metric)),
    element("strong", withUnit(valueOf(point, metric), metric.unit)),
    range && element("small", `80% range ${range}`),
  );
}

function statusBadge(status, text = STATUS_LABELS[status]) {
  return element(`span.badge.${status}`, text);
}

function census() {
  const noun = { search: "simulated layout", compare: "run" }[data.kind] ?? "point";
  const badges = Object.entries(STATUS_LABELS)
    .filter(([status]) => data.counts[status] > 0)
    .map(([status, label]) => statusBadge(status, `${label}: ${plain(data.counts[status])}`));
  return element("p.chips", element("b", counted(data.rows, noun)), ...badges);
}

function thinningNote() {
  return (
    `To stay small, this page holds ${plain(data.points.length)} of the ${plain(data.rows)} points: ` +
    "the 500 best, the best behind every mark of a curve or heat map, and an even sample of the others. " +
    "The best point, the front and the counts come from all points. The result file has every row."
  );
}

function drawSummary() {
  const summary = document.getElementById("summary");
  if (!isSingle) summary.append(census());
  if (isThinned) document.querySelector("#notes ul").append(element("li", thinningNote()));
  if (isSingle ? !subject || !isOk(subject) : !okPoints.length)
    document.getElementById("verdict").classList.add("failed");
  if (!subject) return;
  if (bestPoint && varyingKeys.length) {
    const chips = settingsOf(bestPoint).map((setting) => element("span.badge", setting));
    summary.append(element("p.chips", element("b", capitalised(BEST_WORD)), ...chips));
  }
  const shown = headlineMetrics().filter((metric) => valueOf(subject, metric) !== null);
  summary.append(element("div.cards", ...shown.slice(0, 5).map((metric) => card(subject, metric))));
}
