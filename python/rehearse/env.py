"""A simulation one decision at a time, with the `reset` and `step` of Gymnasium."""

from collections.abc import Callable, Generator
from typing import Any, SupportsFloat

from rehearse._call import Call, Outcome, Question
from rehearse._request import Request, Scenario, Settings
from rehearse.errors import InputError
from rehearse.policies import Policy, View
from rehearse.results import Result
from rehearse.simulations import Profiles, result_of_run


def _agent(view: View) -> None:
    """Stands for the caller of `step`, and so is never called."""
    raise InputError("another policy's estimate needs this decision; give that one as a built-in policy")


def _usual_metric(result: Result) -> str:
    return next(name for name in ("mean_jct_s", "e2e_mean_s", "duration_s", "step_s") if name in result)


class Env:
    """An episode is one run, and an action is the answer to one question of the policy at `key`.

    By default the observation is the view, and the only reward comes at the end: the result's `metric`,
    negated unless `maximize`. Without a `metric`, it is the time of a job, a request or the run.
    `observe` and `act` translate views and actions, and `reward` gives one for each step before the last,
    from the views before and after it. At the end, `info["result"]` is the `Result`. A run may simulate its
    steps more than once; `info["restarted"]` then marks each new beginning.
    """

    def __init__(
        self,
        scenario: Scenario,
        key: str,
        *,
        metric: str | None = None,
        maximize: bool = False,
        observe: Callable[[View], Any] = lambda view: view,
        act: Callable[[View, Any], Any] = lambda _view, action: action,
        reward: Callable[[View, View], float] = lambda _before, _after: 0.0,
        set: Settings | None = None,
        profile: Profiles = None,
        allow_exec: bool = False,
    ) -> None:
        self._scenario = scenario
        self._settings = {**(set or {}), key: Policy(_agent, "agent")}
        self._options = {"json": True, "profile": profile, "allow_exec": allow_exec}
        self._metric, self._sign = metric, 1 if maximize else -1
        self._observe, self._act, self._reward = observe, act, reward
        self._seed: int | None = None
        self._episode: Generator[View, Any, Result] | None = None
        self._view = View()
        self._observation: Any = None

    def reset(
        self, *, seed: int | None = None, options: Settings | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts a run. Without a `seed` it takes the next. `options` are settings for this run alone."""
        self.close()
        self._seed = seed if seed is not None else (self._seed or 0) + 1
        request = Request("run").scenario(self._scenario).option(**self._options)
        episode = self._views(
            request.settings({**self._settings, "seed": self._seed % 2**31, **(options or {})})
        )
        try:
            self._view = next(episode)
        except StopIteration:
            raise InputError("this run never asks that policy; see the notes of rehearse.run") from None
        self._episode = episode
        self._observation = self._observe(self._view)
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Returns the observation, the reward, whether the run has ended, False, and more information."""
        if self._episode is None:
            raise RuntimeError("no run is going on; call reset")
        before, decision = self._view, self._act(self._view, action)
        episode, self._episode = self._episode, None
        try:
            self._view = episode.send(decision)
        except StopIteration as end:
            result: Result = end.value
            last = self._sign * result[self._metric or _usual_metric(result)]
            return self._observation, last, True, False, {"result": result}
        self._episode = episode
        self._observation = self._observe(self._view)
        if type(self._view) is not type(before) or self._view.now_s < before.now_s:
            return self._observation, 0.0, False, False, {"restarted": True}
        return self._observation, self._reward(before, self._view), False, False, {}

    def close(self) -> None:
        if self._episode is not None:
            self._episode.close()
        self._episode = None

    def _views(self, request: Request) -> Generator[View, Any, Result]:
        questions = Call(request).questions()
        try:
            while True:
                yield from self._take(next(questions))
        except StopIteration as end:
            outcome: Outcome = end.value
            return result_of_run(request, outcome)
        finally:
            questions.close()

    def _take(self, question: Question) -> Generator[View, Any, None]:
        decide, view = question.dialogue.open(question.message)
        is_ours = getattr(decide, "func", None) is _agent
        question.dialogue.send((yield view) if is_ours else decide(view))
