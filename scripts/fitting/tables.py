"""Writes the tables that the built-in constants are fitted to: tables.py MEASURED FOLDER."""

import csv
import json
import sys
from pathlib import Path

Row = dict[str, str]

ROOT = Path(__file__).resolve().parents[2]
# Sources that measured on one cluster are left out together.
SITES = {
    "selene-sc21": "selene",
    "selene-seqpar": "selene",
    "px-verl": "px",
    "px-slime": "px",
    "nemo-blog-0.3": "S10",
}
# The nodes of mixed_rtx.csv, by its names for their GPUs: the catalogue's name, and the NIC's rate.
RTX_NODES = {
    "rtx-3090": ("rtx-3090", "1 Gb/s"),
    "titan-rtx": ("titan-rtx", "25 Gb/s"),
    "rtx-2080": ("rtx-2080-ti", "25 Gb/s"),
}
OPT_350M = {"layers": 24, "hidden": 1024, "ffn_hidden": 4096, "heads": 16, "kv_heads": 16, "vocab": 50272}


def read(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)


def with_sites(measured: Path, kind: str) -> list[Row]:
    rows = read(measured / f"{kind}.csv") + read(measured / f"{kind}_more.csv")
    for row in rows:
        row["site"] = SITES.get(row["source"], row["source"])
        if row["model"].startswith("models/"):
            row["model"] = str(measured / row["model"])
    return rows


def v100_and_t4_run(row: Row) -> Row:
    settings = [f"training.{key}={row[key]}" for key in ("micro_batch", "tp", "pp", "dp")]
    settings.append(f"training.stage_layers=[{row['stage_layers'].replace('/', ',')}]")
    scenario = str(ROOT / "tests/validation/v100-and-t4.yaml")
    return {"site": "amp-t4", "scenario": scenario, "set": ";".join(settings), "step_s": row["step_s"]}


def rtx_scenario(row: Row) -> dict[str, object]:
    """Each replica is one node."""
    stages = [stage.split("+") for stage in row["stage_gpus"].split("/")]
    nodes = [name for stage in stages for name in stage]
    tp = int(row["tp"])
    pools = [
        {"name": name, "nodes": nodes.count(name), "gpu": gpu, "gpus_per_node": tp}
        | {"nic": {"kind": "ethernet", "rate": rate}}
        for name, (gpu, rate) in RTX_NODES.items()
        if name in nodes
    ]
    listed = [
        {"layers": int(layers), "replicas": [{"pool": name, "tp": tp} for name in stage]}
        for layers, stage in zip(row["stage_layers"].split("/"), stages)
    ]
    batch = {key: int(row[key]) for key in ("micro_batch", "global_batch")}
    training = {"framework": "megatron-deepspeed", "seq_len": 2048, "precision": "fp32", "stages": listed}
    model: dict[str, int] = {**OPT_350M, "gated_mlp": False, "tied_embeddings": True}
    return {"model": model, "cluster": {"pools": pools}, "training": {**training, **batch}}


def mixed_runs(measured: Path, folder: Path) -> list[Row]:
    runs = [{"id": row["id"]} | v100_and_t4_run(row) for row in read(measured / "mixed_cluster.csv")]
    for row in read(measured / "mixed_rtx.csv"):
        scenario = folder / f"{row['id']}.json"
        scenario.write_text(json.dumps(rtx_scenario(row)))
        kept = {column: row[column] for column in ("id", "tier", "step_s")}
        runs.append(kept | {"site": row["source"], "scenario": str(scenario)})
    return runs


def is_usual_link(row: Row) -> bool:
    """The one PCIe host falls to 2 GB/s on eight GPUs, which says more about that host than about PCIe."""
    return row["interconnect"] != "PCIe" or int(row["ranks"]) <= 2


def main(measured: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "collectives.csv", list(filter(is_usual_link, read(measured / "collectives.csv"))))
    write(folder / "mixed.csv", mixed_runs(measured, folder))
    for kind in ("training", "rl"):
        write(folder / f"{kind}.csv", with_sites(measured, kind))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
