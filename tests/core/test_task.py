import pytest

from harness.core.errors import FileError
from harness.core.task import load_task
from harness.tasks.load import load_data
from tests.support import write

HEAD = 'name = "t"\nsource = "as"\ntarget = "en"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + 'relatd = "bn"', "unknown key 'relatd'. Did you mean 'related'"),
        (HEAD + '[[train]]\nbn = "a"', r"\[\[train\]\] 1: unknown key 'bn'"),
        (HEAD + '[test.dev]\nas = "a"', "'dev' is reserved"),
        (HEAD + '[test.a]\nen = "a"', "it must have 'as'"),
        (HEAD + "[[train]]\nas = 1\nen = 2", "column numbers need a `file`"),
        (HEAD + '[[train]]\nas = ["a", "b"]\nen = "c"', "only the target side"),
        (HEAD + '[submission]\nname = "../{team}{role}"', "use {team} and {role}"),
        (HEAD.replace('"en"', '"../x"'), "not a language code"),
        ('name = "t"\nsource = "as"', "needs a target"),
        ("name = ", "not valid TOML"),
    ],
)
def test_mistakes_are_explained(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        load_task(write(tmp_path / "t.toml", text))


def test_paths_are_relative_to_the_file(tmp_path):
    task = load_task(write(tmp_path / "tasks/t.toml", HEAD + '[test.a]\nas = "x"\nstyle = "y"'))
    assert (task.test["a"].parts, task.test["a"].style) == (
        {"as": [f"{tmp_path}/tasks/x"]},
        tmp_path / "tasks/y",
    )


def test_every_real_task_loads(shared):
    sizes = {}
    for path in (shared / "tasks").glob("*.toml"):
        sizes[path.stem] = {
            name: len(test.sources) for name, test in load_data(load_task(path)).tests.items()
        }
    assert sizes["as-en-zero"] == {"bible": 1186, "flores": 1012, "dev": 566}
    assert sizes["az-topics"] == {"sib200": 204, "dev": 99}
    assert sizes["wmt21-hi-bn"] == {"florestest2021": 509}
