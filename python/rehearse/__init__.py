"""Rehearse simulates LLM training, RL post-training and serving on GPU clusters.

>>> import rehearse
>>> rehearse.run("async-reasoning", set={"rl.reallocation": lambda view: 24})["reallocations"]
1
"""

from rehearse._files import merge, read, report
from rehearse.env import Env
from rehearse.errors import InputError, SimulationError
from rehearse.measurements import calibrate, catalogue, fit_law, import_job, predict
from rehearse.policies import Policy, View
from rehearse.results import Result
from rehearse.simulations import compare, explain, plan, run, search, sweep

__all__ = [
    "Env",
    "InputError",
    "Policy",
    "Result",
    "SimulationError",
    "View",
    "calibrate",
    "catalogue",
    "compare",
    "explain",
    "fit_law",
    "import_job",
    "merge",
    "plan",
    "predict",
    "read",
    "report",
    "run",
    "search",
    "sweep",
]
