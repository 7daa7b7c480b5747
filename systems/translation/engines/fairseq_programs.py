"""Running fairseq's programs from their own environment, since fairseq does not import on Python 3.11."""

import ctypes
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.progress import Progress

_PR_SET_PDEATHSIG = 1


def find_environment(option: str | None) -> Path:
    """`make fairseq` puts it beside the virtual environment that runs harness."""
    named = option or os.environ.get("HARNESS_FAIRSEQ_ENV")
    folder = Path(named).expanduser().resolve() if named else Path(sys.prefix).parent / ".fairseq"
    if not (folder / "bin" / "fairseq-train").exists():
        raise HarnessError(
            f"There is no fairseq in {folder}. Run `make fairseq` in the checkout, or:\n"
            '  micromamba create -p DIR -c conda-forge fairseq "pytorch=*=cpu*"\n'
            "and pass --set fairseq_env=DIR."
        )
    return folder


def flags(values: Mapping[str, object]) -> list[str]:
    """`{"beam": 5, "cpu": True, "bf16": False}` -> `--beam=5 --cpu`. None and False are left out."""
    given = {key: value for key, value in values.items() if value is not None and value is not False}
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in given.items()]


def run(
    environment: Path,
    program: str,
    arguments: Sequence[str],
    folder: Path,
    progress: Progress,
    own_checkpoint: bool = False,
) -> Iterator[str]:
    """Yield the program's lines as they come. They also go to the run's log.

    fairseq's checkpoints are pickles, so `own_checkpoint` may be set only for one that this run wrote.
    """
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")}
    variables |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "PYTHONNOUSERSITE": "1"}
    if own_checkpoint:
        variables["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    command = [str(environment / "bin" / name) for name in ("python", f"fairseq-{program}")]
    last: deque[str] = deque(maxlen=3)
    with subprocess.Popen(
        [*command, *arguments],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=_die_with_parent if sys.platform == "linux" else None,
    ) as process:
        try:
            for raw in process.stdout or ():
                last.append(raw.decode(errors="replace").rstrip("\n"))
                progress.log(f"fairseq: {last[-1]}")
                yield last[-1]
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        diverged = any("FloatingPointError" in line for line in last)
        advice = " Start again with a lower learning_rate." if diverged else ""
        raise HarnessError(
            "\n".join([f"fairseq-{program} failed.{advice} Its last lines:", *(line[:300] for line in last)])
        )


def _die_with_parent() -> None:
    """Otherwise fairseq would go on writing checkpoints under a run that was killed and resumed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
