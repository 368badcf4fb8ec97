import os
import subprocess
import sys
from pathlib import Path

import pytest

import rehearse

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "python/examples"))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_rl():
    return {
        "model": "qwen3-8b",
        "cluster": {"pools": [{"nodes": 4, "node": "dgx-h100"}]},
        "rl": {
            "framework": "verl",
            "algorithm": "gspo",
            "steps": 9,
            "prompts_per_step": 32,
            "rollouts_per_prompt": 4,
            "prompt_tokens": 200,
            "response_tokens": {"mean": 2000, "cap": 8192},
            "mode": "async",
            "staleness": 2,
            "partial_rollout": True,
            "rollout": {"gpus": 16, "tp": 2},
            "train": {"gpus": 16, "zero": 3, "recompute": "full"},
        },
    }


@pytest.fixture
def command():
    """Runs the command line."""

    def run(*words):
        return subprocess.run([rehearse._server.PROGRAM, *words], capture_output=True, text=True)

    return run


@pytest.fixture
def script():
    """Starts Python on some source, in a process group of its own."""

    def start(source):
        path = os.pathsep.join(sys.path)
        return subprocess.Popen(
            [sys.executable, "-c", source],
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONPATH": path},
            start_new_session=True,
        )

    return start
