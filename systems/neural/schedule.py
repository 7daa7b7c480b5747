"""How much of the budget is spent, and the learning rate that follows from it."""

from systems.neural.options import TrainingOptions

_WARMUP_SHARE = 0.1


def spent(options: TrainingOptions, step: int, epochs: float, seconds: float) -> float:
    """The share used of the tightest bound; 0 if there is no bound."""
    uses = ((step, options.max_steps), (epochs, options.max_epochs), (seconds / 60, options.max_minutes))
    return max((used / bound for used, bound in uses if bound), default=0.0)


def learning_rate(options: TrainingOptions, step: int, share: float) -> float:
    """The rate for `step`, counted from 1, when `share` of the budget is spent."""
    warmth = step / max(options.warmup_steps, 1)
    if options.schedule == "inverse-sqrt":
        return options.learning_rate * min(warmth, float(warmth**-0.5))
    return options.learning_rate * min(max(warmth, share / _WARMUP_SHARE), 1.0) * max(0.0, 1 - share)
