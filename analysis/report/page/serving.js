// Charts of a serving run.
"use strict";

/** Each latency against the share of requests that are at least as fast. */
function latencyCharts(parent, table) {
  const titles = { ttft_s: "Time to the first token", tpot_s: "Time per token", e2e_s: "Latency" };
  const upToP99 = (values) => values.slice(0, 100);
  for (const [name, title] of Object.entries(titles)) {
    const xs = upToP99(valuesIn(table, name));
    if (xs.includes(null)) continue;
    const holder = figure(parent, title, { caption: "Up to the 99th percentile." });
    holder.classList.add("third");
    lineChart(holder, {
      lines: [{ xs, ys: upToP99(valuesIn(table, "share")), borderWidth: 2 }],
      x: { title, unit: "seconds", min: 0 },
      y: { title: "Requests", unit: "share", min: 0, max: 100 },
    });
  }
}

function overTimeCharts(parent, table) {
  const xs = valuesIn(table, "time_s");
  const draw = (heading, y, names) => {
    const lines = names.map((name) => ({
      label: names.length > 1 ? infoIn(table, name).label : undefined,
      xs,
      ys: valuesIn(table, name),
      borderWidth: 1.5,
    }));
    const holder = figure(parent, heading);
    holder.classList.add("third");
    lineChart(holder, { lines, x: { title: "Time", unit: "seconds", min: 0 }, y: { min: 0, ...y } });
  };
  draw("The load", { title: "Requests a second", unit: "ratio" }, ["arrivals_per_s"]);
  draw("The queue", { title: "Requests", unit: "ratio" }, ["in_flight", "waiting"]);
  draw("The KV cache", { title: "Held by running requests", unit: "share" }, ["kv_share"]);
  draw("The replicas", { title: "GPUs", unit: "ratio" }, ["gpus"]);
  if (columnNamed("missed_share"))
    draw("The targets", { title: "Requests within them", unit: "share", max: 100 }, ["attainment"]);
}
