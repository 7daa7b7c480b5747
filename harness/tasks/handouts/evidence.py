"""Whether a text can be in the language that it is said to be in."""

from collections.abc import Sequence
from statistics import median

from harness.core.text import scripts
from harness.core.text.languages import base_language, language_name, script_variants, usual_script

_COMMONEST = {
    "en": "the of and to is that for with was are this it be by from have you not he we they",
    "es": "de la que el en y los se las por un una con no es para del al lo su",
    "fr": "de la le les des et en un une que est pour dans du qui pas il je",
    "pt": "de que do da em um uma para com não os se por o é as dos",
    "de": "der die und in den von zu das mit sich ist nicht ein eine ich sie",
}
"""Words that make up a quarter or more of a text in the languages that others are most often paired with."""
_TOO_FEW, _TELLING = 0.05, 0.18
_SAMPLE_LINES, _LEAST_WORDS, _SENTENCE_WORDS = 500, 100, 4


class Sample:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = scripts.even_sample(list(filter(None, lines)), _SAMPLE_LINES)
        self._text = " ".join(self.lines)

    def as_written(self, language: str) -> str:
        """The code of the language in this text's script, such as `mni-Mtei` for `mni`."""
        return next((code for code in script_variants(language) if self._fits_script(code)), language)

    def objection(self, language: str, partner: str | None = None) -> str | None:
        """Why this is not in `language`, if it seems not to be. `partner` is the other side's."""
        if not self._fits_script(self.as_written(language)):
            expected = scripts.script_name(str(usual_script(language)))
            return f"it is in {scripts.main_script(self.lines)} script, but {language} uses {expected}"
        own, other = self._common_share(language), self._common_share(partner) if partner else None
        if own is not None and own < _TOO_FEW:
            return f"it does not read like {language_name(language)}"
        if own is None and other is not None and other > _TELLING:
            return f"it reads like {language_name(str(partner))}, not {language_name(language)}"
        return None

    def _fits_script(self, language: str) -> bool:
        script = usual_script(language)
        share = scripts.share_in_script(self._text, script) if script else None
        return share is None or share > 0.5

    def _common_share(self, language: str) -> float | None:
        """None if the language has no list, or the text is too short or is a word list."""
        common, words = set(_COMMONEST.get(base_language(language), "").split()), self._text.lower().split()
        if not common or len(words) < _LEAST_WORDS:
            return None
        if median(len(line.split()) for line in self.lines) < _SENTENCE_WORDS:
            return None
        return sum(word in common for word in words) / len(words)
