"""Back-translation (Sennrich et al., 2016), as section 3.2 of the word-noise paper uses it.

A reverse model translates monolingual target text, which gives pairs with real targets. In each further
round, the two directions make such pairs for each other (Hoang et al., 2018).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from harness.core.data import DEV_TRAINED, Corpora, Pairs, TrainingData
from harness.core.errors import HarnessError
from harness.core.files import digest_lines
from harness.core.plugin.context import Helper, Order
from harness.core.text.loops import is_looping
from systems.translation import recipes
from systems.translation.options import TranslatorOptions
from systems.translation.translator import Translator


class BackTranslationOptions(TranslatorOptions):
    reverse: str = "word-noise"
    """The system to train in the reverse direction: a name or a .py path."""
    reverse_options: dict[str, Any] = Field(default_factory=dict)
    """Its options, as JSON. It also inherits this run's model and training options, budget included."""
    reverse_run: str | None = None
    """A finished run in the reverse direction, to use in the first round instead of training one."""
    rounds: int = Field(1, ge=1)
    """How often the monolingual text is translated. Each further round trains two more models."""
    keep_related: bool = False
    """Train on the related language's pairs too."""


class BackTranslation(Translator):
    """Trains on monolingual target text that a reverse model has translated."""

    version = 1
    Options = BackTranslationOptions
    options: BackTranslationOptions

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        text = data.train.text(self.direction[1])
        corpora = [*self.training_pairs(data), Pairs(*self.direction, text, text)]
        corpus = recipes.Corpus.of(corpora, data.dev.pairs(*self.direction))
        return recipes.suited(self.options, corpus, self.context.device)

    def check(self, data: TrainingData) -> None:
        source, target = self.direction
        needs = {target: data.train.text(target), source: self.options.rounds == 1 or self._source_text(data)}
        for language in (language for language, text in needs.items() if not text):
            raise HarnessError(
                f"Back-translation needs monolingual text in {language} here, and the task has none. "
                f'Add some to the task file:\n\n[[train]]\n{language} = "text.{language}"'
            )
        if self.options.reverse_run:
            reverse = self.context.helpers.load(self.options.reverse_run, target, source, self.context)
            if DEV_TRAINED in reverse.system.context.stats and not self.options.train_on_dev:
                raise HarnessError(
                    f"{reverse.key} trained on its development data. Choose a run that did not."
                )
        if not self.options.reverse_run or self.options.rounds > 1:
            try:
                self.context.helpers.check(self._reverse(), data, self.context)
            except HarnessError as error:
                error.add_note("\nThat is for the reverse model. --set reverse=NAME picks another system.")
                raise
        super().check(self._forward_data(data, Pairs(source, target, [""], [""])))

    def augment(self, data: TrainingData) -> TrainingData:
        (source, target), helpers, context = self.direction, self.context.helpers, self.context
        if self.options.reverse_run:
            reverse = helpers.load(self.options.reverse_run, target, source, context)
        else:
            reverse = helpers.train("reverse model", self._reverse(), data, context)
        forward_data = self._forward_data(data, self._pairs(reverse, target, source, data.train.text(target)))
        for number in range(2, self.options.rounds + 1):
            order = Order("baseline", source, target, context.related, self._shared())
            forward = helpers.train(f"forward model {number - 1}", order, forward_data, context)
            made = self._pairs(forward, source, target, self._source_text(data))
            more = replace(data, train=Corpora([*data.train.parts, made]))
            reverse = helpers.train(f"reverse model {number}", self._reverse(), more, context)
            forward_data = self._forward_data(
                data, self._pairs(reverse, target, source, data.train.text(target))
            )
        return forward_data

    def _shared(self) -> dict[str, object]:
        """The models within translate much text, so they search by beam unless told otherwise."""
        shared = self.options.model_dump(include=set(TranslatorOptions.model_fields))
        quick = {
            key: value for key, value in (("search", "beam"), ("memory", "off")) if shared[key] == "auto"
        }
        return shared | quick | {"train_on_dev": False}

    def _reverse(self) -> Order:
        (source, target), options = self.direction, self.options
        return Order(
            options.reverse, target, source, self.context.related, self._shared(), options.reverse_options
        )

    def _source_text(self, data: TrainingData) -> list[str]:
        source = self.context.source
        return [*data.train.text(source), *data.train.pairs(source, self.context.related or "").sources]

    def _forward_data(self, data: TrainingData, made: Pairs) -> TrainingData:
        real = self.training_pairs(data) if self.options.keep_related else [data.train.pairs(*self.direction)]
        return replace(data, train=Corpora([*real, made]))

    def _pairs(self, model: Helper, given: str, wanted: str, lines: Sequence[str]) -> Pairs:
        """(translation, line) for each line whose translation is neither blank nor a loop."""
        outputs = self.context.cached(
            "translations", [model.key, digest_lines(lines)], lambda: model.predict(lines)
        )
        kept = [row for row, output in enumerate(outputs) if output.strip() and not is_looping(output)]
        self.context.stats.update(synthetic_pairs=len(kept), synthetic_pairs_dropped=len(lines) - len(kept))
        if not kept:
            raise HarnessError(f"The {given}-{wanted} model gave no usable translation. Train it for longer.")
        return Pairs(wanted, given, [outputs[row] for row in kept], [lines[row] for row in kept])
