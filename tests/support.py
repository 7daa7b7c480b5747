"""Small synthetic tasks, plugins and subprocesses for the tests."""

import random
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent, indent

import psutil

ROOT = Path(__file__).resolve().parents[1]
HARNESS = str(Path(sys.executable).with_name("harness"))
_WORDS = "sun moon river stone bird tree road rain fire hill boat seed wind salt milk door"
WORDS = _WORDS.split()
TINY = {"width": 32, "heads": 2, "feed_forward": 64, "encoder_layers": 1, "decoder_layers": 1, "beam": 2}


def write(path, content):
    """Write text, bytes or a list of lines, exactly."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(f"{line}\n" for line in content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines_of(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def sentences(count, seed=0, longest=12):
    rng = random.Random(seed)
    return [" ".join(rng.sample(WORDS, rng.randint(2, longest))) for _ in range(count)]


def spoiled(lines, share, seed=0):
    rng = random.Random(seed)
    return [" ".join("zzz" if rng.random() < share else word for word in line.split()) for line in lines]


def toy_task(name="toy", source="xx", target="en", extra="", references=True, train=60):
    """A language that is English in capitals, in the current folder."""
    for seed, (part, size) in enumerate({"train": train, "dev": 12, "test": 40}.items()):
        english = sentences(size, seed, longest=6 if part != "test" else 12)
        write(f"{name}.{part}.{source}", [line.upper() if target == "en" else line for line in english])
        write(f"{name}.{part}.{target}", [line if target == "en" else line.upper() for line in english])

    def corpus(part, sides=(source, target)):
        return "".join(f'{side} = "{name}.{part}.{side}"\n' for side in sides)

    test = corpus("test") if references else corpus("test", [source])
    head = f'name = "{name}"\nsource = "{source}"\ntarget = "{target}"\n{extra}\n'
    return write(
        f"{name}.toml", f"{head}[[train]]\n{corpus('train')}[[dev]]\n{corpus('dev')}[test.main]\n{test}"
    )


def topic_task(source="en", extra=""):
    rows = [
        f"{line},{'wet' if 'rain' in line else 'NA' if 'sun' in line else 'dry'}" for line in sentences(100)
    ]
    write("train.csv", ["text,topic", *rows[:60]])
    write("test.csv", ["text,topic", *rows[60:]])
    corpus = f'file = "{{}}.csv"\n{source} = "text"\nlabel = "topic"\n'.format
    head = f'name = "topics"\nkind = "classification"\nsource = "{source}"\n{extra}\n'
    return write("topics.toml", f"{head}[[train]]\n{corpus('train')}[test.main]\n{corpus('test')}")


def plugin(name="lower", predict="return [line.lower() for line in inputs]", train="pass", body=""):
    methods = {"train(self, data)": train, "predict(self, inputs)": predict}
    code = "".join(f"def {head}:\n{indent(dedent(text), '    ')}\n" for head, text in methods.items())
    header = "from harness import Options, System\n\nclass Mine(System):\n"
    return write(f"{name}.py", header + indent(f"{dedent(body)}\n{code}", "    "))


def sets(**options):
    return [word for key, value in options.items() for word in ("--set", f"{key}={value}")]


def spawn(*arguments, **options):
    command = [HARNESS, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children(pid):
    return [child.pid for child in psutil.Process(pid).children()]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
