"""`Env` as a `gymnasium.Env`, for libraries that check the class and need spaces. It needs Gymnasium."""

from typing import Any

import gymnasium

from rehearse._request import Scenario, Settings
from rehearse.env import Env


class GymEnv(Env, gymnasium.Env):  # type: ignore[misc]
    """Its `observe` and `act` translate to and from the two spaces."""

    def __init__(
        self, scenario: Scenario, key: str, *, observation_space: Any, action_space: Any, **options: Any
    ):
        super().__init__(scenario, key, **options)
        self.observation_space = observation_space
        self.action_space = action_space

    def reset(
        self, *, seed: int | None = None, options: Settings | None = None
    ) -> tuple[Any, dict[str, Any]]:
        gymnasium.Env.reset(self, seed=seed)
        return super().reset(seed=seed, options=options)
