"""Finding systems, by entry point or by the path of a `.py` file."""

import inspect
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path

from harness.core.errors import FileError, HarnessError, suggest
from harness.core.files import digest
from harness.core.lines import require_file
from harness.core.progress import log
from harness.core.system import System

GROUP = "harness.systems"


@dataclass(frozen=True)
class Plugin:
    name: str
    system: type[System]
    code: bytes | None = None
    """The text of a `.py` plugin as it was loaded, which the run keeps."""

    @property
    def summary(self) -> str:
        return (self.system.__doc__ or "").strip().split("\n")[0]

    @cached_property
    def code_hash(self) -> str:
        """Covers the system's own file or package, and those of the systems that it builds on."""
        texts = [self.code] if self.code else []
        packages = {cls.__module__.split(".")[0] for cls in self.system.__mro__ if issubclass(cls, System)}
        for package in sorted(packages - {"harness", self.system.__module__ if self.code else ""}):
            module = sys.modules[package]
            files = sorted(
                path for home in getattr(module, "__path__", ()) for path in Path(home).rglob("*.py")
            )
            texts += [path.read_bytes() for path in files or [Path(inspect.getfile(module))]]
        return digest(self.system.__name__, [text.hex() for text in texts])


def installed_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def find_plugin(reference: str) -> Plugin:
    if reference.endswith(".py"):
        return _from_file(Path(reference))
    points = entry_points(group=GROUP, name=reference)
    if not points:
        hint = suggest(reference, installed_names())
        raise HarnessError(f"There is no system '{reference}'. {hint} A path must end with .py.")
    with blamed(f"The system '{reference}' failed to load"):
        system = next(iter(points)).load()
    return _checked(Plugin(reference, system))


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn a fault in a plugin into a short message. The traceback goes to the run's log."""
    try:
        yield
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        log.debug("%s", what, exc_info=True)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
        place = "" if isinstance(error, SyntaxError) else f" ({own[-1].filename}, line {own[-1].lineno})"
        raise HarnessError(f"{what}: {type(error).__name__}: {error}{place}") from error


def _from_file(path: Path) -> Plugin:
    require_file(path)
    code = path.read_bytes()
    module = types.ModuleType(f"harness_plugin_{digest(code.hex())}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    with blamed(f"{path} failed to load"):
        exec(compile(code, module.__file__, "exec"), vars(module))
    classes = [
        value for value in vars(module).values() if isinstance(value, type) and issubclass(value, System)
    ]
    own = [cls for cls in dict.fromkeys(classes) if cls.__module__ == module.__name__]
    leaves = [cls for cls in own if not any(other is not cls and issubclass(other, cls) for other in own)]
    if len(leaves) != 1:
        found = ", ".join(cls.__name__ for cls in leaves) or "none"
        raise FileError(path, f"it must define one subclass of harness.System, but it defines {found}.")
    return _checked(Plugin(path.stem, leaves[0], code))


def _checked(plugin: Plugin) -> Plugin:
    if not (isinstance(plugin.system, type) and issubclass(plugin.system, System)):
        raise HarnessError(f"The system '{plugin.name}' is not a subclass of harness.System.")
    if missing := sorted(plugin.system.__abstractmethods__):
        raise HarnessError(f"The system '{plugin.name}' must define {' and '.join(missing)}.")
    return plugin
