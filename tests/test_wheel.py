"""The wheel, installed as users install it."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import ROOT, write


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_and_a_plugin_package_work_beside_the_users_own_folders(cli, tmp_path):
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "build", "workspace", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    venv.create("env")
    pip, packages = (sys.executable, "-m", "pip"), (source, source / "tests/fixtures/plugin_package")
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "wheels", *packages)
    run(*pip, "--python", "env", "install", "--no-deps", "--no-index", *Path("wheels").iterdir())
    shutil.rmtree(source)
    # Lends the dependencies. The link to the checkout is a .pth file too, and those do not chain.
    write(next(Path("env").glob("lib/*/site-packages")) / "dependencies.pth", sysconfig.get_path("purelib"))
    assert str(tmp_path) in run("env/bin/python", "-c", "import systems; print(systems.__file__)")
    for folder in ("systems", "submissions"):
        write(f"{folder}/__init__.py", "raise SystemExit('not ours')")

    assert "meteor" in json.loads(run("env/bin/harness", "run", "copy", "--json"))["tests"]["dev"]["scores"]
    run("env/bin/python", "-m", "harness", "run", "majority")
    (record,) = json.loads(
        run("env/bin/harness", "sweep", "letter-swap", "--task", "demo", "--set", "max_steps=100", "--json")
    )
    assert record["stats"]["noise_ratio"] > 0.05 and record["tests"]["dev"]["scores"]["chrf"] > 40
    run("env/bin/harness", "report", "-o", "site")
    assert "letter-swap" in Path("site/index.html").read_text()
