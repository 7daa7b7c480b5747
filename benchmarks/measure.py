"""What the benchmarks share: running a command, and saying on what."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as costs:
    print(time.perf_counter() - began, usage.ru_maxrss / 1024, file=costs)
sys.exit(bool(status))
"""
"""A child's peak memory starts at its parent's, so the parent must be small."""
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
    with tempfile.NamedTemporaryFile("w+") as costs:
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, costs.name, *map(str, command)],
            capture_output=True,
            text=True,
            env=os.environ | variables,
        )
        if done.returncode:
            sys.exit(done.stderr)
        return Cost(*map(float, costs.read().split()), done.stdout)


def sets(**options):
    return [word for key, value in options.items() for word in ("--set", f"{key}={value}")]


def print_machine():
    info = Path("/proc/cpuinfo").read_text()
    name = next(line.partition(":")[2].strip() for line in info.split("\n") if line.startswith("model name"))
    bf16 = "with" if "_bf16" in info else "without"
    print(f"{name}, {os.cpu_count()} cores, {bf16} bf16, Python {platform.python_version()}")
