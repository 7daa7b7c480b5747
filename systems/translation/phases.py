"""Training in two phases: on everything, and then on the real pairs of the task's own direction.

Each has a whole schedule, so the first one's model is a finished one. Development data picks the better.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.data import DEV_TRAINED, Pairs
from harness.core.plugin.context import Context
from systems.translation.decoding.settings import Decoding
from systems.translation.engines.choice import engine_for
from systems.translation.options import TranslatorOptions
from systems.translation.tuning import Judge

_LAST_RATE = 0.5
"""As a share of the first phase's."""
_LAST_WARMUP = 30
_SUMMED = ("train_steps", "train_seconds", "train_tokens", "train_epochs")


def own_pairs(train: Sequence[Pairs], direction: tuple[str, str]) -> list[Pairs]:
    """The last phase's corpora. Synthetic pairs alone teach the model their writer's faults."""
    real = [pairs for pairs in train if pairs.origin == "real" and pairs.weight]
    return [pairs for pairs in real if (pairs.source, pairs.target) == direction]


def budgets(options: TranslatorOptions, tasks: int = 1) -> tuple[TranslatorOptions, TranslatorOptions | None]:
    """The options of the first phase, and of each task's last one if the budget has room for it."""
    share, minutes, steps, epochs = (
        options.last_phase,
        options.max_minutes,
        options.max_steps,
        options.max_epochs,
    )
    last_steps = steps and int(steps * share / tasks)
    if not share or last_steps == 0:
        return options, None
    first = {
        "max_minutes": minutes and minutes * (1 - share),
        "max_steps": steps and last_steps and steps - tasks * last_steps,
        "max_epochs": epochs and epochs * (1 - share),
    }
    last = {
        "max_minutes": minutes and minutes * share / tasks,
        "max_steps": last_steps,
        "max_epochs": epochs and epochs * share,
        "learning_rate": options.learning_rate * _LAST_RATE,
        "warmup_steps": min(options.warmup_steps, _LAST_WARMUP),
        "noise_ramp_epochs": 0,
    }
    return options.model_copy(update=first), options.model_copy(update=last)


def train_last(
    start: Path, own: Sequence[Pairs], dev: Pairs, options: TranslatorOptions, context: Context
) -> Path:
    """Go on from the model in `start`, in one process. Returns the folder of the better model."""
    folder = context.checkpoint_dir / "last"
    last = replace(
        context, start_dir=start, model_dir=folder / "model", checkpoint_dir=folder, stats={}, world_size=1
    )
    last.model_dir.mkdir(parents=True, exist_ok=True)
    context.progress.note(f"Last phase, on {sum(map(len, own)):,} {'-'.join(context.direction)} pairs")
    engine_for(options, last).train(own, [dev], lambda _: [])
    stats, report = (
        context.stats,
        {"pairs": sum(map(len, own)), "steps": last.stats["train_steps"], "kept": True},
    )
    judges = [
        Judge(engine_for(options, replace(last, model_dir=model)), dev) for model in (start, last.model_dir)
    ]
    if DEV_TRAINED not in stats and judges[0].pairs:
        before, after = (judge.by_beam(Decoding.untuned(options)) for judge in judges)
        report |= {
            "kept": after.beats(before),
            "before": before.figures(judges[0].metric),
            "after": after.figures(judges[0].metric),
        }
        changes = zip(
            before.figures(judges[0].metric).items(), after.figures(judges[0].metric).values(), strict=True
        )
        verdict = "It is kept" if report["kept"] else "It does not pay, and is dropped"
        listed = ", ".join(f"{key} from {old} to {new}" for (key, old), new in changes)
        context.progress.note(f"On development data, the last phase takes {listed}. {verdict}.")
    _add_stats(context, last)
    stats["last_phase"] = report
    return last.model_dir if report["kept"] else start


def _add_stats(context: Context, last: Context) -> None:
    """`first_phase` keeps the sums right when a resumed run comes here again."""
    stats = context.stats
    first = stats.setdefault("first_phase", {key: stats.get(key, 0) for key in _SUMMED})
    steps, seconds = first["train_steps"], first["train_seconds"]
    stats["curve"] = [point for point in stats.get("curve", ()) if point["step"] <= steps] + [
        point | {"step": point["step"] + steps, "seconds": point["seconds"] + seconds}
        for point in last.stats.get("curve", ())
    ]
    stats.update({key: first[key] + last.stats.get(key, 0) for key in _SUMMED})
    if resumed := last.stats.get("resumed_from_step"):
        stats["resumed_from_step"] = steps + resumed


def by_temperature(tasks: Sequence[Sequence[Pairs]], temperature: float) -> list[list[Pairs]]:
    """Each task's corpora, weighted so that its share goes with its size to the power 1 / temperature."""
    sizes = [sum(pairs.weight * len(pairs) for pairs in corpora) for corpora in tasks]
    scale = sum(sizes) / sum(size ** (1 / temperature) for size in sizes)
    return [
        [replace(pairs, weight=pairs.weight * scale * size ** (1 / temperature - 1)) for pairs in corpora]
        for corpora, size in zip(tasks, sizes, strict=True)
    ]
