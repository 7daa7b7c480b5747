"""Stages: work that is done once, and found again by all that it depends on."""

from pathlib import Path

from tests.support import lines_of, plugin, toy_task, write

OPTIONS = """
class Options(Options):
    size: int = 1
"""
TRAIN = """
def produce():
    with open("builds", "a") as file:
        file.write("built\\n")
    self.context.stats["answer"] = 42
    return ["made"]

inputs = [data.train.digest(), self.options.size, self.context.seed]
self.context.stats["made"] = self.context.cached("work", inputs, produce)
"""


def test_a_stage_is_built_again_only_for_other_content_options_seed_or_code(cli):
    path, task = plugin(train=TRAIN, body=OPTIONS), toy_task()

    def builds(*arguments):
        stats = cli.json("run", path, "--task", task, *arguments)["stats"]
        assert (stats["made"], stats["answer"]) == (["made"], 42)
        return len(lines_of("builds"))

    assert [builds(), builds(), builds("--seed", 2), builds("--set", "size=2")] == [1, 1, 2, 3]
    Path("toy.train.en").rename("moved.en")
    write(task, task.read_text().replace("toy.train.en", "moved.en"))
    assert builds() == 3
    write("moved.en", ["other words", *lines_of("moved.en")[1:]])
    assert builds() == 4
    write(path, f"{path.read_text()}# edited\n")
    assert builds() == 5
