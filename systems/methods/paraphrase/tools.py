"""From the options to the models and services that they name."""

from collections.abc import Sequence
from dataclasses import replace

from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.context import Context, Order
from systems.methods.paraphrase.google import Google
from systems.methods.paraphrase.options import GOOGLE, MBART, PIVOT, NoisyParaphraseOptions, ParaphraseOptions
from systems.methods.paraphrase.pivot import Pivot, pivot_data
from systems.methods.paraphrase.translators import Rewrites, Translates
from systems.neural import hub
from systems.translation.hub_codec import HubCodec, special_tokens
from systems.translation.language_tokens import language_tokens, parse_codes


class Tools:
    """A run's translator and paraphraser. Each is loaded, or trained, when it is first used."""

    def __init__(
        self, options: ParaphraseOptions, context: Context, data: TrainingData, languages: Sequence[str]
    ) -> None:
        self._options, self._context, self._data, self._languages = options, context, data, languages
        self._source, self._related = context.source, context.related or ""
        self._models: dict[str, Rewrites] = {}

    @property
    def default(self) -> str:
        return PIVOT if self._data.train.pairs(self._source, self._related) else MBART

    @property
    def translator(self) -> Translates:
        name = self._options.translator
        return Google(self._context) if name == GOOGLE else self._model(name)

    @property
    def paraphraser(self) -> Rewrites:
        return self._model(self._paraphraser_name)

    @property
    def _paraphraser_name(self) -> str:
        options = self._options
        if isinstance(options, NoisyParaphraseOptions) and options.paraphraser:
            return options.paraphraser
        return self.default if options.translator == GOOGLE else options.translator

    def check_translator(self) -> None:
        if self._options.translator == GOOGLE:
            Google(self._context)
        else:
            self._checked_depth(self._options.translator)

    def check_paraphraser(self, layer: int) -> None:
        if (name := self._paraphraser_name) == GOOGLE:
            raise HarnessError(
                "Google only translates. Noise needs a model: --set paraphraser=NAME_OR_FOLDER."
            )
        if not -(depth := self._checked_depth(name)) <= layer < depth:
            raise HarnessError(
                f"noise_layer must be from {-depth} to {depth - 1}: {name} has {depth} layers."
            )

    def _model(self, name: str) -> Rewrites:
        if name not in self._models:
            self._models[name] = self._load(name)
        return self._models[name]

    def _checked_depth(self, name: str) -> int:
        """Raise `HarnessError` if the model cannot serve the languages; else count its encoder's layers."""
        if name != PIVOT:
            config = hub.load_config(name, seq2seq=True)
            self._codec(name)
            self._context.uses.append(hub.identity(name))
            return int(config.encoder_layers)
        if self.default != PIVOT:
            source, related = self._source, self._related or "CODE"
            raise HarnessError(
                "The pivot model learns from pairs with the related language. Add them to the task file:\n\n"
                f'[[train]]\n{source} = "pairs.{source}"\n{related} = "pairs.{related}"'
            )
        return int(self._context.helpers.check(*self._pivot()).options.encoder_layers)

    def _load(self, name: str) -> Rewrites:
        from systems.methods.paraphrase.seq2seq import Seq2Seq
        from systems.translation.codec import Codec

        if name != PIVOT:
            codec = self._codec(name)
            return Seq2Seq(name, [hub.identity(name), codec.tokens], codec, self._context)
        pivot = self._context.helpers.train("pivot model", *self._pivot())
        folder = pivot.system.context.model_dir
        return Seq2Seq(str(folder), pivot.key, Codec(folder, pivot.system.options), self._context)

    def _pivot(self) -> tuple[Order, TrainingData, Context]:
        """With one seed, so that all runs on a task share the model."""
        if self._options.pivot_options.keys() & {"engine", "pretrained"}:
            raise HarnessError("The pivot model is trained from scratch. For another, set translator=NAME.")
        order = Order(Pivot, self._source, self._related, options=self._options.pivot_options)
        return order, pivot_data(self._data, self._source, self._related), replace(self._context, seed=0)

    def _codec(self, name: str) -> HubCodec:
        tokenizer, stand_ins = hub.load_tokenizer(name), parse_codes(self._options.language_codes)
        if not (tokens := language_tokens(self._languages, special_tokens(tokenizer), stand_ins, add=None)):
            raise HarnessError(f"'{name}' cannot be told a language, as mBART-50, NLLB and M2M-100 can.")
        return HubCodec(tokenizer, tokens)
