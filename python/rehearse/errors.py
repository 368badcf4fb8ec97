"""What a call can raise, besides the exceptions of a user's own policy."""


class InputError(ValueError):
    """Bad input, or a decision that a policy may not take. The message is that of the command line."""


class SimulationError(RuntimeError):
    """A simulation that stalled or crashed."""
