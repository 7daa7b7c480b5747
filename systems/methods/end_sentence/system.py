"""End-sentence generation (Shen and Lepage, Data Augmentation for Manipuri-English NMT, section 2).

A pair and its nearest neighbour are the middle m and the start s of an analogy s : m :: m : e (`analogy`).
The two languages' ends make a new pair. The paper embeds sentences, maps them to a Gaussian (`space`) and
decodes each end (`vec2seq`). By default, an end is an edit of its middle sentence instead (`edits`).
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.core.data import Corpora, Pairs, TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.method import Method
from harness.core.text.scripts import even_sample
from harness.core.text.spelling import canonical
from systems.methods.end_sentence import analogy, filtering
from systems.methods.end_sentence.filtering import Pair
from systems.methods.end_sentence.neighbours import nearest, starts_and_middles
from systems.methods.end_sentence.options import EndSentenceOptions, VectorOptions
from systems.methods.weighing import chosen_weight, weighted
from systems.neural import hub
from systems.neural.embeddings import unknown_rate
from systems.translation.options import TranslatorOptions

TAG = "※ "
_NEW_PAIRS = 2
"""For each real one in an epoch, as in the paper."""
_RAMP_EPOCHS = 7
"""Edits only slow a model that has not yet seen the real pairs often, so a short run gets few of them."""
_WITH_EDITS = {
    "dropout": 0.1,
    "subword_sampling": 0.0,
    "weight_decay": 0.15,
    "noise_ramp_epochs": 3,
    "last_phase": 0.1,
}
"""The edits keep a model from learning its corpus by heart, so it needs less of the other noise."""
_OF_VECTORS = {*VectorOptions.model_fields, "adequacy_quantile"}
_EDITED_PAIRS = 50_000
"""Of a larger corpus, an even sample is edited."""
_MAX_PAIRS = 500_000
"""The search for neighbours takes time in the square of this."""


class EndSentence(Method):
    """Adds new pairs made by analogy in embedding space."""

    version = 2
    kinds = ("translation",)
    Options = EndSentenceOptions
    options: EndSentenceOptions

    def check(self, data: TrainingData) -> None:
        (source, target), encoder = self.context.direction, self.options.encoder
        pairs = data.train.real().pairs(source, target)
        if len(pairs) < 2 or not data.dev.pairs(source, target):
            raise HarnessError(
                f"End sentences are made from {source}-{target} pairs. Add them to the task file:\n\n"
                f'[[train]]\n{source} = "train.{source}"\n{target} = "train.{target}"'
            )
        if self.options.writer == "edit":
            return
        if len(pairs) > _MAX_PAIRS:
            raise HarnessError(
                f"writer=vec2seq takes up to {_MAX_PAIRS:,} pairs; the task has {len(pairs):,}."
            )
        for language, lines in pairs.columns().items():
            self.context.stats[f"encoder_unknown_rate_{language}"] = unknown_rate(
                encoder, "encoder", language, lines
            )
        self.context.uses.append(hub.identity(encoder))

    def augment(self, data: TrainingData) -> TrainingData:
        real, held_out = self._corpora(data)
        is_edit = self.options.writer == "edit"
        made = self._filtered(
            self._edited(real) if is_edit else self._decoded(real, held_out), real, held_out
        )
        sides = {language: [pair[side] for pair in made] for side, language in enumerate(real.columns())}
        (source, target), tag = self.context.direction, TAG if self.options.tag_synthetic else ""
        new = Pairs(source, target, [tag + line for line in sides[source]], sides[target], origin="synthetic")
        if is_edit:
            new = replace(new, weight=min(1.0, _NEW_PAIRS / self.options.ends), ramp_epochs=_RAMP_EPOCHS)
        return data.plus(*weighted([new], chosen_weight([new], data, self.options.weight, self.context)))

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        options, system = self.options, self.system_options
        if getattr(system, "preset", None) == "end-sentence" or options.filter == "none":
            paper = {"filter": "none", "tag_synthetic": False, "weight": 1.0}
            return {"writer": "vec2seq", **paper}
        asked = options.model_fields_set
        if options.writer == "vec2seq" or ("writer" not in asked and asked & _OF_VECTORS):
            return {"writer": "vec2seq", "filter": "adequacy", "tag_synthetic": True}
        is_ours = isinstance(system, TranslatorOptions) and not (
            system.pretrained or system.preset or system.engine == "fairseq"
        )
        are_all_edited = len(data.train.real().pairs(*self.context.direction)) <= _EDITED_PAIRS
        return _WITH_EDITS if is_ours and are_all_edited else {}

    def _edited(self, real: Pairs) -> list[Pair]:
        from systems.methods.end_sentence.edits import edited_ends

        self.context.progress.update("Linking words, and editing the pairs")
        settings = self.options.model_dump(include={"formula", "ends", "generation_seed"})
        sources, targets = (even_sample(lines, _EDITED_PAIRS) for lines in (real.sources, real.targets))
        middles = replace(real, sources=sources, targets=targets)
        inputs = [Corpora([middles]).digest(), settings]
        ends = self.context.cached("edited ends", inputs, lambda: edited_ends(middles, self.options))
        return [(left, right) for left, right in ends]

    def _corpora(self, data: TrainingData) -> tuple[Pairs, Pairs]:
        """With the languages in alphabetical order, so that both directions share every stage."""
        left, right = sorted(self.context.direction)
        real, dev = (
            [(canonical(a), canonical(b)) for a, b in corpora.pairs(left, right)]
            for corpora in (data.train.real(), data.dev)
        )
        known = {line for pair in real for line in pair}
        unseen = [pair for pair in dev if known.isdisjoint(pair)] or dev
        return Pairs(left, right, *zip(*real, strict=True)), Pairs(left, right, *zip(*unseen, strict=True))

    def _decoded(self, real: Pairs, held_out: Pairs) -> list[Pair]:
        from systems.methods.end_sentence.space import Space

        options, context = self.options, self.context
        spaces = [
            Space(code, lines, held_out.columns()[code], options, context)
            for code, lines in real.columns().items()
        ]
        for space in spaces:
            rate = context.stats.get(f"encoder_unknown_rate_{space.language}", 0)
            context.progress.note(f"{rate:.1%} of the tokens in {space.language} are unknown to the encoder")
        keys = [space.decoder.name for space in spaces]

        def produce() -> Iterator[tuple[str, ...]]:
            context.progress.update("Finding neighbours")
            vectors = [space.vectors[: len(real)] for space in spaces]
            s, m = starts_and_middles(nearest(vectors, [space.train for space in spaces]))
            end = analogy.FORMULAS[options.formula]
            sides = (space.sentences(end(z[s], z[m])) for space, z in zip(spaces, vectors, strict=True))
            return zip(*sides, strict=True)

        return [
            (left, right) for left, right in context.cached("end sentences", [keys, options.formula], produce)
        ]

    def _filtered(self, made: list[Pair], real: Pairs, held_out: Pairs) -> list[Pair]:
        kept, dropped, progress = made, Counter[str](), self.context.progress
        if self.options.filter != "none":
            kept = filtering.well_formed(made, real, dropped)
        if self.options.filter == "adequacy":
            progress.update("Scoring adequacy")
            formed, kept = len(kept), filtering.adequate(kept, real, held_out, self.options.adequacy_quantile)
            dropped["inadequate"] = formed - len(kept)
        self.context.stats.update(generated_pairs=len(made), generated_kept=len(kept))
        self.context.stats.update({f"generated_{reason}": dropped[reason] for reason in filtering.REASONS})
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        progress.note(f"Kept {len(kept):,} of {len(made):,} new pairs. Dropped: {reasons or 'none'}.")
        return kept
