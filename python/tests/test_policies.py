"""Python callables as policies: their state, their parameters, their mistakes."""

import pickle
import re
import threading
import traceback

import numpy as np
import pytest
from test_twins import ELASTIC, FRAGILE, QUEUE

import rehearse
from rehearse import InputError, Policy


def in_turn():
    turns = 0

    def next_replica(view, stride=1):
        nonlocal turns
        turns += stride
        return turns // 7 % view.replicas

    return next_replica


def test_run_calls_the_policy_itself(small_rl):
    seen = []
    result = rehearse.run(small_rl, set={"rl.dispatch": lambda view: seen.append(view) or np.int64(3)})
    assert len(seen) == result["rollouts_started"]
    assert seen[1].load == [0, 0, 0, 1, 0, 0, 0, 0] == seen[1]["load"]
    assert seen[0].settings.pools[0].gpu == "h100-sxm-80gb"
    with pytest.raises(AttributeError, match="it has replicas, load"):
        _ = seen[0].loads
    with pytest.raises(RuntimeError, match="only while its policy is being asked"):
        seen[0].estimate()


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_simulation_of_a_batch_gets_a_fresh_copy(small_rl, jobs):
    vary = {"rl.dispatch.parameters.stride": [1, 3], "seed": [1, 2]}
    frame = rehearse.sweep(small_rl, set={"rl.dispatch": in_turn()}, vary=vary, jobs=jobs)
    alone = [
        rehearse.run(
            small_rl, set={"rl.dispatch": Policy(in_turn(), parameters={"stride": stride}), "seed": seed}
        )
        for stride in (1, 3)
        for seed in (1, 2)
    ]
    assert list(frame.step_s) == [result["step_s"] for result in alone]
    assert frame.step_s.nunique() == 4


def test_policies_go_by_their_names(small_rl):
    policies = [
        "least-loaded",
        lambda view: 0,
        lambda view: 1,
        in_turn(),
        Policy(in_turn(), "far", {"stride": 9}),
    ]
    names = ["least-loaded", "lambda", "lambda 2", "next_replica", "far stride=9"]
    assert list(rehearse.sweep(small_rl, vary={"rl.dispatch": policies})["rl.dispatch"]) == names
    comparison = rehearse.compare(small_rl, vary={"rl.dispatch": policies[:2]}, seeds=3, jobs=2)
    assert comparison["winner"] == "rl.dispatch=least-loaded"
    assert set(comparison.points.alternative) == {"rl.dispatch=least-loaded", "rl.dispatch=lambda"}


def test_two_decisions_of_one_object_share_its_state_in_a_batch(small_rl):
    class Planner:
        dispatched = 0

        def dispatch(self, view):
            self.dispatched += 1
            return view.least_loaded

        def reallocate(self, view):
            return 8 if self.dispatched else None

    planner = Planner()
    frame = rehearse.sweep(
        small_rl, set={"rl.dispatch": planner, "rl.reallocation": planner}, vary={"seed": [1, 2]}
    )
    assert list(frame.reallocations) == [1, 1]
    assert planner.dispatched == 0


def test_a_sweep_never_reuses_what_a_function_gave(small_rl):
    def step_with(policy):
        return rehearse.sweep(small_rl, set={"rl.dispatch": policy}, vary={"seed": [1]}, out="r.h5").step_s[0]

    assert step_with(lambda view: 0) > step_with(lambda view: view.least_loaded)


@pytest.mark.parametrize(
    "call", [rehearse.run, lambda *a, **k: rehearse.sweep(*a, vary={"seed": [1, 2]}, **k)]
)
def test_an_exception_arrives_with_its_traceback(small_rl, call, capsys):
    def faulty(view):
        print("about to fail")
        return 1 // view.least_loaded

    with pytest.raises(ZeroDivisionError) as raised:
        call(small_rl, set={"rl.dispatch": faulty})
    text = "".join(traceback.format_exception(raised.value))
    assert "in faulty\n    return 1 // view.least_loaded" in text
    assert "about to fail" in capsys.readouterr().out
    assert rehearse.run(small_rl)["fits"]


def test_a_policy_that_cannot_be_copied_runs_only_alone(small_rl):
    lock = threading.Lock()
    settings = {"rl.dispatch": lambda view: int(lock.locked())}
    assert rehearse.run(small_rl, set=settings)["fits"]
    with pytest.raises(InputError, match="cannot be copied"):
        rehearse.sweep(small_rl, set=settings, vary={"seed": [1]})


@pytest.mark.parametrize(
    ("scenario", "key", "answer", "reason"),
    [
        (None, "rl.dispatch", 8, "there is no replica 8"),
        (None, "rl.dispatch", "first", "replica: got 'first'"),
        (None, "rl.dispatch", None, "'replica' is missing"),
        (None, "rl.dispatch", float("nan"), "finite numbers"),
        (None, "rl.reallocation", 32, "from 2 to 30 GPUs can generate"),
        (None, "rl.reallocation", 15, "cut a replica in two"),
        (None, "rl.reallocation", {"trainers_generate": True}, "set rl.trainers_generate"),
        (None, "rl.sync", False, "a sync that the run needs"),
        (None, "rl.migration", list(range(8)), "leave one open"),
        (None, "rl.migration", {"abort": [10**6]}, "group 1000000"),
        (None, "rl.migration", {"move": [{"rollout": 0, "replica": 8}]}, "no open replica 8"),
        (None, "rl.budget", [4], "one for each of the 32 prompts"),
        ("mixed-rl", "rl.allocation", 500, "500"),
        ("several-agents", "rl.sharing", {"to": 0, "replica": 0}, "no other pipeline has a replica 0"),
        ("borrowed-tails", "rl.sharing.policy", 7, "pipeline 7 does not wait"),
        ("llama-3-70b", "training.schedule", ["F0"], "has 1 entries"),
        ("h100-and-a100", "training.allocation", [{"replicas": [{"pool": "nowhere"}]}], "nowhere"),
        ("daily-load", "serving.autoscaling.policy", [999], "cannot have 999 replicas"),
        ("chat-service", "serving.admission", "maybe", "true or false"),
        (QUEUE, "jobs.backfill", [], "waiting on an empty cluster"),
        (QUEUE, "jobs.backfill", [299], "job 299, which is not waiting"),
        (QUEUE, "jobs.placement", [{"node": 0, "gpus": 9}], "which has 8 free"),
        (QUEUE, "jobs.pool_choice", 2, "cannot start in pool 2"),
        (QUEUE, "jobs.preemption", [299], "job 299 cannot be stopped"),
        (ELASTIC, "jobs.resizing", {"job": 0, "gpus": 24}, "cannot have 24 GPUs"),
        ("whole-run", "reliability.checkpoint.policy", 0, "interval_s: got '0'"),
        ("whole-run", "reliability.recovery", "pray", "replace, wait, spares, shrink"),
    ],
)
def test_an_invalid_decision_is_refused_with_name_time_and_reason(small_rl, scenario, key, answer, reason):
    with pytest.raises(InputError, match=re.escape(reason)) as raised:
        rehearse.run(scenario or small_rl, set={key: Policy(lambda view: answer, "mine")})
    assert re.search(
        rf"{key}: the policy 'mine' is refused at [\d.,]+ \w+ of simulated time", str(raised.value)
    )


def test_mistakes_in_parameters_and_queries_are_bad_input(small_rl):
    for settings, message in [
        (
            {"rl.dispatch": in_turn(), "rl.dispatch.parameters.strid": 1},
            "unexpected keyword argument 'strid'",
        ),
        ({"rl.sync": "periodic", "rl.sync.parameters.step": 1}, "did you mean 'steps'"),
        ({"rl.dispatch": object()}, "must be callable"),
        ({"rl.reallocation": lambda view: view.estimate("all")}, "estimate.generators: got 'all'"),
    ]:
        with pytest.raises(InputError, match=message):
            rehearse.run(small_rl, set=settings)


def test_the_estimate_answers_before_the_run():
    def fastest(view):
        options = [{"pool": "new", "gpus": gpus} for gpus in (4, 8, 16, 99)]
        estimates = [view.estimate(train=option) for option in options]
        assert estimates[-1].invalid
        return {"train": min(options[:-1], key=lambda option: estimates[options.index(option)].step_s)}

    def duration(policy):
        return rehearse.run("mixed-rl", set={"rl.allocation": policy, "rl.steps": 6})["duration_s"]

    assert duration(fastest) < duration("even")


def test_stages_layers_and_shares_are_those_of_the_key():
    stages = [
        {"layers": 20, "replicas": [{"pool": "new", "tp": 4, "count": 2}]},
        {"layers": 12, "replicas": [{"pool": "old", "tp": 4, "batch_share": 3}, {"pool": "old", "tp": 4}]},
    ]
    pools = [{"name": "new", "nodes": 1, "node": "dgx-h100"}, {"name": "old", "nodes": 1, "node": "dgx-a100"}]
    scenario = {
        "model": "llama-3.1-8b",
        "cluster": {"pools": pools},
        "training": {"seq_len": 2048, "global_batch": 32},
    }
    estimates = []
    own = rehearse.run(
        scenario, set={"training.allocation": lambda view: estimates.append(view.estimate(stages)) or stages}
    )
    assert own["step_s"] == rehearse.run(scenario, set={"training.stages": stages})["step_s"]
    assert estimates[0].step_s == pytest.approx(own["step_s"], rel=0.5)


def test_a_budget_sees_the_clock_and_draws_particular_prompts(small_rl):
    class OnlyTheFirst:
        def __init__(self):
            self.times, self.judged, self.known = [], set(), []

        def draw(self, view):
            self.times.append(view.now_s)
            self.known = view.look_up([0, 900])
            return {"ids": range(32)}

        def judge(self, view):
            self.judged.add(view.prompt.id)

    policy = OnlyTheFirst()
    result = rehearse.run(
        small_rl, set={"rl.budget": policy, "rl.budget.max_rounds": 5, "rl.dataset_prompts": 1000}
    )
    assert policy.judged == set(range(32))
    assert policy.times[0] == 0 < policy.times[-1] < result["duration_s"]
    assert [prompt.rollouts > 0 for prompt in policy.known] == [True, False]


@pytest.mark.parametrize("mode", [{}, {"rl.mode": "sync", "rl.staleness": None, "rl.partial_rollout": False}])
def test_aborting_long_rollouts_shortens_what_is_trained(small_rl, mode):
    def impatient(view):
        return {"abort": {each.group for each in view.rollouts() if each.tokens > 4000}}

    plain = rehearse.run(small_rl, set=mode)
    cut = rehearse.run(small_rl, set={**mode, "rl.migration": impatient})
    assert cut["rollouts_trained"] == plain["rollouts_trained"]
    assert (
        cut["rollouts_started"]
        == cut["rollouts_trained"] + cut["rollouts_dropped"] + cut["rollouts_in_flight"]
    )
    assert cut["rollouts_dropped"] > 0
    assert cut["length_bias"] < plain["length_bias"] - 0.05
    assert cut["wasted_tokens"] > plain["wasted_tokens"]


def test_a_rollout_that_moves_is_prefilled_again(small_rl):
    moved = []

    def move_one(view):
        if moved or view.now_s == 0:
            return None
        moved.append(max(view.rollouts(), key=lambda each: each.tokens))
        return {"move": [{"rollout": moved[0].rollout, "replica": (moved[0].replica + 1) % 8}]}

    settings = {"rl.mode": "sync", "rl.staleness": None, "rl.partial_rollout": False, "rl.steps": 1}
    result = rehearse.run(small_rl, set={**settings, "rl.migration": move_one})
    assert result["migrations"] == 1
    assert moved[0].tokens <= result["reprefilled_tokens"] <= moved[0].tokens + 200 + 2


@pytest.mark.parametrize("mode", ["blocking", "async"])
def test_being_asked_after_every_save_costs_no_simulated_time(mode):
    def duration(saves):
        policy = {"reliability.checkpoint.policy": lambda view: {"interval_s": 1800, "saves": saves}}
        settings = {
            **FRAGILE,
            **policy,
            "reliability.checkpoint.mode": mode,
            "training.tokens": 3e11,
            "reliability.spares": None,
            "reliability.recovery": "replace",
        }
        result = rehearse.run("whole-run", set=settings)
        assert result["failures"] > 0
        return result["duration_s"]

    assert duration(1) == pytest.approx(duration(None), rel=1e-9)


def test_rollouts_on_replicas_that_leave_are_moved_or_waited_for(small_rl):
    settings = {"rl.reallocation": lambda view: 8, "rl.in_flight_updates": True}
    moved = rehearse.run(small_rl, set=settings)
    drained = rehearse.run(small_rl, set={**settings, "rl.moves.rollouts": "drain"})
    assert moved["reallocations"] == drained["reallocations"] == 1
    assert moved["migrations"] > 0 == drained["migrations"]
    assert moved["reprefilled_tokens"] > 0 == drained["reprefilled_tokens"]
    assert moved["mean_generator_gpus"] < drained["mean_generator_gpus"]


def test_trainers_replace_generators_that_a_spot_market_takes(small_rl, tmp_path):
    (tmp_path / "spot.csv").write_text("time_s,nodes\n0,2\n100,0\n100000,0\n")
    pools = [{"name": name, "nodes": nodes, "node": "dgx-h100"} for name, nodes in (("own", 4), ("spot", 2))]
    settings = {
        "cluster.pools": pools,
        "rl.train.gpus": 24,
        "rl.rollout.gpus": 24,
        "rl.steps": 30,
        "rl.prompts_per_step": 256,
        "reliability": {"spot": {"file": "spot.csv", "pool": "spot", "repeat": False}, "seeds": 1},
    }
    fixed = rehearse.run(small_rl, set=settings)
    moving = rehearse.run(small_rl, set={**settings, "rl.reallocation": "by-estimate"})
    assert moving.tables["steps"].generator_gpus.iloc[-1] > 24
    assert moving["duration_s"] < 0.9 * fixed["duration_s"]


def test_parameters_arrive_as_they_were_given(small_rl):
    values = [float("inf"), "true", "1e3", "1..3", {1, 2}, (1, 2), {"a": 1}, [1, "b"], 0.1, "plain"]
    seen = []
    for value in values:
        policy = Policy(lambda view, x: seen.append(x), parameters={"x": value})
        rehearse.run(small_rl, set={"rl.reallocation": policy, "rl.steps": 2})
    assert seen == values

    def moves_if_given(view, x):
        return 8 if x in values else None

    vary = {"rl.reallocation.parameters.x": [*values, "other"], "rl.reallocation": [moves_if_given]}
    frame = rehearse.sweep(small_rl, set={"rl.steps": 2}, vary=vary)
    assert list(frame.reallocations) == [1] * len(values) + [0]


def test_a_parameter_holds_for_each_policy_that_is_varied(small_rl):
    frame = rehearse.sweep(small_rl, set={"rl.sync.parameters.steps": 3}, vary={"rl.sync": ["periodic"]})
    assert frame.syncs_skipped[0] == 6


def test_state_does_not_leak_into_the_run_without_faults(small_rl):
    class MovesOnce:
        moved = False

        def __call__(self, view):
            was, self.moved = self.moved, True
            return None if was else 24

    faults = {"reliability": {"faults": [{"at": "40 s", "node": 3}], "restart": "20 s", "seeds": 1}}
    expected = rehearse.run(small_rl, set={**faults, "rl.reallocation": lambda view: 24})["goodput"]
    own = MovesOnce()
    assert (
        rehearse.sweep(small_rl, set={**faults, "rl.reallocation": own}, vary={"seed": [1]}).goodput[0]
        == expected
    )
    assert rehearse.run(small_rl, set={**faults, "rl.reallocation": own})["goodput"] == expected
    assert own.moved


def test_a_policy_that_decides_nothing_changes_nothing(small_rl):
    faults = {
        "reliability": {
            "faults": [{"at": "40 s", "node": 2, "repair": "10 h"}],
            "recovery": "wait",
            "seeds": 1,
        }
    }
    expected = rehearse.run(small_rl, set=faults)["duration_s"]
    for key in ("rl.reallocation", "rl.budget", "rl.migration"):
        assert rehearse.run(small_rl, set={**faults, key: lambda view: None})["duration_s"] == expected


def test_every_split_that_is_offered_fits(small_rl):
    small_rl["rl"]["algorithm"] = "grpo"
    offered = []

    def fewest_trainers(view):
        offered.append(max(gpus for gpus in range(33) if view.estimate(gpus)))
        return offered[-1]

    assert rehearse.run(small_rl, set={"rl.reallocation": fewest_trainers})["fits"]
    assert 16 < offered[0] < 30


def test_explain_skips_the_changes_that_a_policy_rules_out():
    assert rehearse.explain("growing-responses", set={"rl.steps": 6, "rl.reallocation": lambda view: 40})[
        "fits"
    ]


def test_a_function_of_another_call_is_refused(small_rl):
    with pytest.raises(InputError, match="another call"):
        rehearse.run(small_rl, set={"rl.dispatch": {"callable": 0}, "rl.sync": lambda view: True})


def test_a_result_can_be_pickled(small_rl):
    result = rehearse.run(small_rl, set={"rl.reallocation": lambda view: 8})
    assert pickle.loads(pickle.dumps(result)).points.step_s[0] == result["step_s"]
