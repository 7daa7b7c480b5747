"""The minutes that harness needs for the development chrF that fairseq reaches in a given time.

python benchmarks/time_to_quality.py TASK [--minutes 30] [--ratios 10 5 2]

Each engine has its own default recipe, and both decode by beam search. harness is also tried with its default
decoding, which fairseq lacks. The minutes are those of training alone.
"""

import argparse
import tempfile

from measure import HARNESS, print_machine, sets, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--ratios", type=float, nargs="+", default=[10, 5, 2])
    asked = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as workspace:

        def run(title, *flags):
            record = timed(HARNESS, "run", "baseline", "--workspace", workspace, "--json", *flags).json
            scores = record["tests"]["dev"]["scores"]
            print(f"{title}: chrF {scores['chrf']:.1f}, BLEU {scores['bleu']:.1f}", flush=True)
            return record["id"], scores["chrf"]

        # fairseq validates at every checkpoint, which would take a seventh of its time.
        task = ("--task", asked.task, *sets(checkpoint_seconds=10_000))
        _, goal = run(
            f"fairseq, {asked.minutes:g} minutes", *task, *sets(engine="fairseq", max_minutes=asked.minutes)
        )
        for ratio in asked.ratios:
            minutes = asked.minutes / ratio
            options = sets(max_minutes=minutes, search="beam", memory="off")
            trained, reached = run(f"harness, {minutes:g} minutes ({ratio:g}x)", *task, *options)
            run("  with its default decoding", "--from", trained, *sets(search="auto", memory="auto"))
            if reached >= goal:
                break


if __name__ == "__main__":
    main()
