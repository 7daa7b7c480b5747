"""The wheel, installed as users install it."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from tests.support import ROOT, write


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_and_a_plugin_package_work_beside_the_users_own_folders(cli, tmp_path):
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "build", "runs", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    venv.create("env")
    pip, packages = (sys.executable, "-m", "pip"), (source, source / "tests/fixtures/plugin_package")
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "wheels", *packages)
    shutil.rmtree(source)
    # The environment gets the declared dependencies and nothing else, so one that is not declared shows.
    install = ("install", "--no-compile", "--constraint", ROOT / "constraints.txt", *Path("wheels").iterdir())
    run(*pip, "--python", "env", *install)
    check = "import harness, pkgutil, importlib, systems, submissions, leaderboard\n"
    check += "for package in (harness, systems, submissions, leaderboard):\n"
    check += "    assert 'site-packages' in package.__file__\n"
    check += "    for module in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
    check += "        module.name.endswith('__main__') or importlib.import_module(module.name)\n"
    run("env/bin/python", "-I", "-c", check)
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
