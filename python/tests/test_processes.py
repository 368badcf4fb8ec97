"""Threads, Ctrl-C, and the end of the user's process."""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rehearse

STUCK_SWEEP = """
import sys, time, rehearse

def stuck(view):
    print("asked", flush=True)
    time.sleep(600)

try:
    rehearse.sweep("async-reasoning", set={"rl.dispatch": stuck}, vary={"seed": range(1, 9)}, jobs=2)
except KeyboardInterrupt:
    print("stopped, then", rehearse.run("fine-tune")["fits"], flush=True)
    rehearse._server.stop_idle()
    time.sleep(600)
"""


def processes_in(folder):
    """Whatever a script starts works in its folder."""
    found = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "cwd").resolve(strict=True) == folder:
                found.add(int(entry.name))
    return found


def settles_to(folder, expected):
    for _ in range(200):
        if processes_in(folder) <= expected:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_is_left(script, tmp_path, how):
    with script(STUCK_SWEEP) as process:
        try:
            assert process.stdout.readline().startswith("asked")
            ours = {os.getpid(), process.pid}
            assert len(processes_in(tmp_path) - ours) >= 5
            os.killpg(process.pid, how)
            if how == signal.SIGINT:
                assert any("stopped, then True" in line for line in process.stdout)
            assert settles_to(tmp_path, ours)
        finally:
            process.kill()


def test_threads_call_at_once(small_rl):
    def step_of(seed):
        settings = {"rl.dispatch": lambda view: (view.previous + 1) % view.replicas}
        if seed % 2:
            return rehearse.run(small_rl, set={**settings, "seed": seed})["step_s"]
        return rehearse.sweep(small_rl, set=settings, vary={"seed": [seed]}, jobs=1).step_s[0]

    seeds = range(1, 9)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(step_of, seeds))
    assert together == [step_of(seed) for seed in seeds]


def test_a_policy_may_simulate_too(small_rl):
    def slowest(view):
        splits = [{"rl.rollout.gpus": gpus, "rl.train.gpus": 32 - gpus} for gpus in view.options]
        return max(splits, key=lambda split: rehearse.run(small_rl, set=split)["step_s"])["rl.rollout.gpus"]

    assert rehearse.run(small_rl, set={"rl.reallocation": slowest, "rl.steps": 2})["reallocations"] == 1
