"""`python -m harness`, which is also how `torchrun -m harness` starts it."""

from harness.cli.app import main

main()
