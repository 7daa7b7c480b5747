"""`python -m harness`, which is how `torchrun` starts it."""

import sys

if not sys.flags.safe_path:
    del sys.path[0]  # The user's own `systems` or `submissions` folder must not hide ours.

from harness.cli.app import main

main()
