"""nltk's Porter stemmer, without the rest of nltk.

`import nltk` loads scipy and scikit-learn, which takes longer than scoring a file.
"""

import sys
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec

_PACKAGES = ("nltk", "nltk.stem")


@cache
def stemmer() -> Callable[[str], str]:
    bare = "nltk" not in sys.modules
    for name in _PACKAGES if bare else ():
        spec = find_spec(name)
        assert spec is not None
        sys.modules[name] = module_from_spec(spec)  # Its `__init__` is not run.
    stem = import_module("nltk.stem.porter").PorterStemmer().stem
    for name in [name for name in sys.modules if bare and name.partition(".")[0] == "nltk"]:
        del sys.modules[name]  # A later `import nltk` gets all of it.
    return lru_cache(maxsize=1 << 17)(stem)
