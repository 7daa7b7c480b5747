"""Back-translation (Sennrich et al., 2016), as section 3.2 of the word-noise paper uses it.

A reverse model translates target text that has no source, which gives pairs with real targets. In each
further round, the two directions make such pairs for each other (Hoang et al., 2018).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from pydantic import Field

from harness.core.data import DEV_TRAINED, Corpora, Pairs, TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.component import Options
from harness.core.plugin.context import Helper, Order
from harness.core.plugin.method import Method
from harness.core.spool import digest_lines
from harness.core.text.loops import is_looping
from systems.translation.options import Paper, TranslatorOptions


class BackTranslationOptions(Options):
    reverse: str = "baseline"
    """The reverse model: a system or a .py path. word-noise, if the related language is a target."""
    reverse_options: dict[str, Any] = Field(default_factory=dict)
    """Its options, as JSON. It also inherits this run's model and training options, budget included."""
    reverse_run: str | None = None
    """A finished run in the reverse direction, to use in the first round instead of training one."""
    rounds: int = Field(1, ge=1)
    """How often the target text is translated. Each further round trains two more models."""
    keep_related: bool = False
    """Train on the related language's pairs too. On, if that language stands in for the source."""


class BackTranslation(Method):
    """Adds target text that a reverse model has translated."""

    version = 2
    kinds = ("translation",)
    Options = BackTranslationOptions
    options: BackTranslationOptions

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        (source, target), related = self.context.direction, self.context.related or ""
        to_related = data.train.each(source, related)
        needs_noise = to_related and all(pairs.origin != "synthetic" for pairs in to_related)
        return {
            "reverse": "word-noise" if needs_noise else "baseline",
            "keep_related": bool(data.train.each(related, target)),
        }

    def check(self, data: TrainingData) -> None:
        (source, target), options = self.context.direction, self.options
        for language in [target, source] if options.rounds > 1 or self._starts_forward(data) else [target]:
            if not self._unpaired(data, language):
                raise HarnessError(
                    f"Back-translation needs monolingual text in {language} here, and the task has none. "
                    f'Add some to the task file:\n\n[[train]]\n{language} = "text.{language}"'
                )
        if options.reverse_run:
            reverse = self.context.helpers.load(options.reverse_run, target, source, self.context)
            if DEV_TRAINED in reverse.system.context.stats and not getattr(
                self.system_options, "train_on_dev", False
            ):
                raise HarnessError(
                    f"{reverse.key} trained on its development data. Choose a run that did not."
                )
        if not options.reverse_run or options.rounds > 1:
            try:
                self.context.helpers.check(self._reverse(), data, self.context)
            except HarnessError as error:
                error.add_note("\nThat is for the reverse model. --set reverse=NAME picks another system.")
                raise

    def preview(self, data: TrainingData) -> TrainingData:
        text = self._unpaired(data, self.context.direction[1])
        return self._forward_data(data, Pairs(*self.context.direction, text, text, origin="synthetic"))

    def augment(self, data: TrainingData) -> TrainingData:
        (source, target), helpers, context = self.context.direction, self.context.helpers, self.context
        forward: Helper | None = None
        reverse: Helper | None = None
        forward_data = data
        for number in range(1, self.options.rounds + 1):
            reverse_data = data
            if number > 1 or self._starts_forward(data):
                order = Order(
                    "baseline", source, target, context.related, self._shared(forward), start=forward
                )
                forward = helpers.train(f"forward model {number - 1}", order, forward_data, context)
                reverse_data = data.plus(self._pairs(forward, source, target, self._unpaired(data, source)))
            if number == 1 and self.options.reverse_run:
                reverse = helpers.load(self.options.reverse_run, target, source, context)
            else:
                name = f"reverse model {number}" if number > 1 else "reverse model"
                is_ours = number > 2 or not self.options.reverse_run
                reverse = helpers.train(
                    name, self._reverse(reverse if is_ours else None), reverse_data, context
                )
            forward_data = self._forward_data(
                data, self._pairs(reverse, target, source, self._unpaired(data, target))
            )
        return forward_data

    def _starts_forward(self, data: TrainingData) -> bool:
        """Whether the reverse model would have no pair to learn the source language from."""
        source, target = self.context.direction
        corpora = data.train.folded(target, source, self.context.related)
        return not self.options.reverse_run and all(pairs.target != source for pairs in corpora)

    def _unpaired(self, data: TrainingData, language: str) -> list[str]:
        """Monolingual text, and the text that is paired only with the related language."""
        paired = set(data.train.pairs(*self.context.direction).columns()[language])
        beside_related = data.train.pairs(language, self.context.related or "").sources
        return [
            *data.train.text(language),
            *(line for line in dict.fromkeys(beside_related) if line not in paired),
        ]

    def _shared(self, start: Helper | None) -> dict[str, object]:
        """The models within translate much text, so they search by beam unless told otherwise."""
        shared = self.system_options.model_dump(include=set(TranslatorOptions.model_fields))
        if shared.get("preset") not in get_args(Paper):
            shared.pop("preset", None)
        quick = {
            key: v for key, v in (("search", "beam"), ("memory", "off")) if shared.get(key, "auto") == "auto"
        }
        return shared | quick | {"train_on_dev": False} | ({"noise_ramp_epochs": 0} if start else {})

    def _reverse(self, start: Helper | None = None) -> Order:
        (source, target), options = self.context.direction, self.options
        inherited = self._shared(start)
        return Order(
            options.reverse, target, source, self.context.related, inherited, options.reverse_options, start
        )

    def _forward_data(self, data: TrainingData, made: Pairs) -> TrainingData:
        related = self.context.related
        kept = [p for p in data.train.parts if self.options.keep_related or related not in p.columns()]
        return replace(data, train=Corpora([*kept, made]))

    def _pairs(self, model: Helper, given: str, wanted: str, lines: Sequence[str]) -> Pairs:
        """(translation, line) for each line whose translation is neither blank nor a loop."""
        outputs = self.context.cached(
            "translations", [model.key, digest_lines(lines)], lambda: model.predict(lines)
        )
        kept = [row for row, output in enumerate(outputs) if output.strip() and not is_looping(output)]
        self.context.stats.update(synthetic_pairs=len(kept), synthetic_pairs_dropped=len(lines) - len(kept))
        if not kept:
            raise HarnessError(f"The {given}-{wanted} model gave no usable translation. Train it for longer.")
        sides = ([column[row] for row in kept] for column in (outputs, lines))
        return Pairs(wanted, given, *sides, origin="synthetic")
