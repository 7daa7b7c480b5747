"""Loading a plugin from a `.py` file, together with the modules beside it that it imports.

Those modules are found by reading the import statements, so that a run can keep a copy of them. They are
served from memory, which leaves `sys.path` and the user's folder as they were.
"""

import ast
import sys
from collections.abc import Iterator, Sequence
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType

from harness.core.files import digest
from harness.core.readers.lines import require_file

_PREFIX = "harness_plugin_"
_NEVER_BESIDE = {"harness", "systems", "submissions", "leaderboard", *sys.stdlib_module_names}


class _Source(SourceLoader):
    def __init__(self, path: Path, code: bytes) -> None:
        self._path, self._code = path, code

    def get_filename(self, fullname: str) -> str:
        return str(self._path)

    def get_data(self, path: str) -> bytes:
        return self._code if path == str(self._path) else Path(path).read_bytes()


class _Siblings(MetaPathFinder):
    """The modules beside plugins. Of two with one name, that of the plugin loaded last is found."""

    def __init__(self) -> None:
        self.loaders: dict[str, _Source] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return spec_from_loader(name, self.loaders[name]) if name in self.loaders else None


_siblings = _Siblings()


def module_name(code: bytes) -> str:
    """The name under which a plugin's own classes are pickled."""
    return _PREFIX + digest(code.hex())


def is_script(module: str) -> bool:
    return module.startswith(_PREFIX) or module in _siblings.loaders


def load_script(path: Path) -> tuple[ModuleType, dict[str, bytes]]:
    """The module, and the text of it and its siblings by path relative to its folder."""
    require_file(path)
    code, path = path.read_bytes(), path.resolve()
    sources = {path.name: code}
    _collect(code, "", path, sources)
    for relative in sources.keys() - {path.name}:
        name = relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        _siblings.loaders[name] = _Source(path.parent / relative, sources[relative])
        sys.modules.pop(name, None)
        if _siblings not in sys.meta_path:
            sys.meta_path.insert(0, _siblings)
    module = ModuleType(module_name(code))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(code, module.__file__, "exec"), vars(module))
    return module, sources


def _collect(code: bytes, package: str, script: Path, sources: dict[str, bytes]) -> None:
    """Add each module in the script's folder that `code` imports, and those that they import."""
    for parts in _imported(code, package):
        stems = ["/".join(parts[:size]) for size in range(1, len(parts) + 1)]
        present = [f"{stem}{end}" for stem in stems for end in ("/__init__.py", ".py")]
        for relative in present:
            if relative in sources or parts[0] in _NEVER_BESIDE or not (script.parent / relative).is_file():
                continue
            sources[relative] = (script.parent / relative).read_bytes()
            for folder in Path(relative).parents[:-1]:
                if not (script.parent / folder / "__init__.py").is_file():
                    sources[f"{folder}/__init__.py"] = b""
            _collect(sources[relative], relative.rpartition("/")[0].replace("/", "."), script, sources)


def _imported(code: bytes, package: str) -> Iterator[list[str]]:
    """The dotted parts of each name that an import statement in `package` may mean as a module."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")
            base = parents[: len(parents) - node.level + 1] if node.level else []
            names = ([*base, *(node.module or "").split("."), alias.name] for alias in node.names)
            yield from (list(filter(None, parts)) for parts in names)
