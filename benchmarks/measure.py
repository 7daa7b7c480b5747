"""What the benchmarks share: running a command, and saying on what."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")
TRAIN_ONLY = """
from systems import Translator

class TrainOnly(Translator):
    def tune(self, dev):
        pass

    def predict(self, inputs):
        return inputs
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def timed(*command, **variables) -> Cost:
    """The whole process, start-up included."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=err, env=os.environ | variables
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(err.read())
        return Cost(seconds, usage.ru_maxrss / 1024, out.read())


def sets(**options):
    return [word for key, value in options.items() for word in ("--set", f"{key}={value}")]


def print_machine():
    info = Path("/proc/cpuinfo").read_text()
    name = next(line.partition(":")[2].strip() for line in info.split("\n") if line.startswith("model name"))
    bf16 = "with" if "_bf16" in info else "without"
    print(f"{name}, {os.cpu_count()} cores, {bf16} bf16, Python {platform.python_version()}")
