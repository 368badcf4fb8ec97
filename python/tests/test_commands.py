"""The package gives what the command line gives."""

import json
import time
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

import rehearse


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rehearse.run("llama-3-70b", set={"training.tp": 8}), "run llama-3-70b --set training.tp=8"),
        (lambda: rehearse.explain("fine-tune", measured="9 s"), "explain fine-tune --measured 9s"),
        (
            lambda: rehearse.search("llama-3-70b", free=["tp"], best=2),
            "search llama-3-70b --free tp --best 2",
        ),
        (
            lambda: rehearse.compare("fine-tune", vary={"training.recompute": ["none", "full"]}, seeds=2),
            "compare fine-tune --vary training.recompute=none,full --seeds 2",
        ),
        (lambda: rehearse.plan("fewest-gpus"), "plan fewest-gpus"),
    ],
)
def test_a_result_has_the_json_and_the_text(command, call, words):
    result = call()
    assert dict(result) == json.loads(command(*words.split(), "--json").stdout)
    assert str(result) == command(*words.split()).stdout


def test_bad_input_has_the_message_of_the_command_line(command):
    with pytest.raises(rehearse.InputError) as raised:
        rehearse.run("llama-3-70b", set={"training.tpp": 8})
    assert f"error: {raised.value}\n" == command("run", "llama-3-70b", "--set", "training.tpp=8").stderr


def test_a_run_that_does_not_fit_is_a_result():
    assert (
        rehearse.run("llama-3-70b", set={"training.pp": 1, "training.virtual_stages": None})["fits"] is False
    )


def test_a_dict_finds_its_files_in_the_present_folder(small_rl):
    Path("lengths.csv").write_text("response_tokens\n100\n300\n")
    small_rl["rl"]["response_tokens"] = {"file": Path("lengths.csv")}
    small_rl["cluster"]["pools"][0]["name"] = "<b>größe: 1, 2"
    result = rehearse.run(small_rl)
    assert 100 < result["mean_response_tokens"] < 300
    assert result["phases_s.update"] == result["phases_s"]["update"]
    assert list(result.tables["steps"].step) == list(range(1, 10))
    assert "&lt;b&gt;größe: 1, 2" in result._repr_html_()


def test_a_sweep_has_the_columns_of_export(command):
    vary = {("training.tp", "training.pp"): [(4, 8), (8, 4), (3, 4)], "training.recompute": ["none", "full"]}
    frame = rehearse.sweep("llama-3-70b", vary=vary, out="grid.h5")
    assert list(frame.columns) == command("export", "grid.h5").stdout.splitlines()[0].split(",")
    assert list(frame["training.recompute"]) == ["none", "full"] * 3
    assert list(frame.status[-2:]) == ["invalid"] * 2
    pd.testing.assert_frame_equal(rehearse.read("grid.h5"), frame)
    rehearse.report("grid.h5", "grid.html")
    assert "training.recompute" in Path("grid.html").read_text()


def test_a_page_replays_the_decisions_of_a_policy_with_state(small_rl, command):
    targets = iter([8, None, None, 24])
    result = rehearse.run(
        small_rl, set={"rl.reallocation": rehearse.Policy(lambda view: next(targets, None), "zigzag")}
    )
    result.write_page("run.html")
    assert "reallocation by zigzag" in Path("run.html").read_text()
    result.save("run.h5")
    assert rehearse.read("run.h5").reallocations[0] == result["reallocations"] == 2
    with pytest.raises(FileExistsError):
        result.save("run.h5")


def test_a_stored_function_is_refused_elsewhere(command):
    refused = command("run", "async-reasoning", "--set", "rl.dispatch={callable: 0}")
    assert refused.returncode == 2
    assert "a function in a Python session" in refused.stderr


def test_a_program_needs_permission():
    settings = {
        "jobs.backfill": {"command": f"python3 {ROOT}/scenarios/examples/first_fit.py", "name": "mine"}
    }
    with pytest.raises(rehearse.InputError, match="allow-exec"):
        rehearse.run("shared-cluster", set=settings)
    assert "backfill mine" in str(
        rehearse.run("shared-cluster", set={**settings, "jobs.generate.count": 50}, allow_exec=True)
    )


def test_predict_and_calibrate_take_frames():
    runs = pd.read_csv(ROOT / "scenarios/examples/runs.csv")
    predicted = rehearse.predict(runs)
    assert list(predicted.predicted_step_s) == list(
        rehearse.predict(ROOT / "scenarios/examples/runs.csv").predicted_step_s
    )
    before = rehearse.run("fine-tune")["step_s"]
    rehearse.calibrate("fine-tune", measured=f"{1.2 * before} s", out="site.yaml")
    assert 1.05 * before < rehearse.run("fine-tune", profile="site.yaml")["step_s"] < 1.2 * before


def test_an_imported_job_runs(command):
    Path("serve.sh").write_text("vllm serve meta-llama/Llama-3.1-8B --tensor-parallel-size 2\n")
    Path("job.yaml").write_text(command("import", "serve.sh").stdout)
    Path("given.sh").write_text("vllm serve Qwen/Qwen3-8B --tensor-parallel-size $TP --max-num-seqs $1\n")
    replicas = rehearse.import_job("given.sh", env={"TP": 2}, arguments=[64])["serving"]["replicas"]
    assert (replicas["tp"], replicas["max_sequences"]) == (2, 64)
    scenario = rehearse.import_job("serve.sh")
    assert scenario["serving"]["replicas"]["tp"] == 2
    assert rehearse.run(scenario) == rehearse.run("job.yaml")


def test_the_catalogue_follows_the_environment(monkeypatch):
    assert "mine" not in list(rehearse.catalogue("gpus").name)
    Path("own.yaml").write_text(
        "gpus:\n  mine: {fp16: 100 TFLOP/s, memory: 16 GiB, memory_bandwidth: 1 TB/s}\n"
    )
    monkeypatch.setenv("REHEARSE_CATALOGUE", "own.yaml")
    assert "mine" in list(rehearse.catalogue("gpus").name)


def test_a_long_call_shows_progress(small_rl, capsys):
    counts = []
    rehearse.sweep(
        small_rl, vary={"seed": range(1, 5)}, progress=lambda done, known: counts.append((done, known))
    )
    assert counts[0] == (0, 4)

    def slow(view):
        if view.step == 1:
            time.sleep(1.1)

    rehearse.run(small_rl, set={"rl.reallocation": slow}, progress=True)
    assert "s simulated" in capsys.readouterr().err
