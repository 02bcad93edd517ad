"""The manual's examples run, and it leaves out nothing that a user can call or set."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import trocar
import trocar.scoring
from tests.support.protocols import set_settings
from tests.support.questions import Panelist
from tests.support.runs import write_backbone, write_recipe
from tests.support.studies import clear, edit_protocol
from trocar.cli import app
from trocar.demo import steps
from trocar.models.instruct import recipe
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.media.frames import list_frames
from trocar.web import server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ONLY_PARSED = (
    "demo",
    "start",
    "recruit prolific",
    "recruit sync",
    "recruit readmit",
    "settle",
    "ablate",
)
"""These need Prolific or a lost payment, or run for long. Each has tests of its own."""
FILES = {
    "labels.csv": "item,worker,label\n" + "".join(f"{n % 4},{n // 4},{n % 3}\n" for n in range(24)),
    "truth.csv": "item,label\n0,0\n1,1\n",
    "Batch_results.csv": "WorkerId,Input.image_url,Answer.tool\na,1.jpg,hook\nb,1.jpg,hook\n",
    "clicks.csv": "item,worker,keypoint,x,y\n1,a,tip,3,4\n1,b,tip,5,6\n",
    "refs.json": json.dumps({"1": ["clip the duct"], "2": ["retract the liver"]}),
    "cands.json": json.dumps({"1": "clip the duct", "2": "retract it"}),
    "baseline.json": json.dumps({"1": "clip it", "2": "clip it"}),
    "procedures.csv": "item,procedure\n1,a\n2,b\n",
    "phantom-1.vtt": "WEBVTT\n\n00:00.000 --> 00:01.000\nMake the side incision.\n",
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(name):
    return (ROOT / "docs" / name).read_text()


def examples(page):
    """Each block of Python, and the arguments of each `trocar` command, in the page's order."""
    for language, block in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text()):
        if language == "python":
            yield block
        elif language in ("sh", "console"):
            lines = re.findall(r"(?m)^ *(?:\$ )?trocar (.*)", block.replace("\\\n", ""))
            yield from (shlex.split(line, comments=True) for line in lines)


def commands(group=None, path=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def do_the_staffs_part(folder, *_):
    """They clear all, and simulated panelists rate it. Two of them agree."""
    with Study(folder) as study:
        clear(study, list_frames(study))
        for task in study.protocol.all_tasks.values():
            for number in (1, 2, 3) if task.id in ("cvs", "skill") else ():

                def answers(item, task=task, shift=number // 3):
                    every = {q.id: q.fixed_answers for q in task.questions}
                    return {
                        q: own[(item + shift * (item < 3)) % len(own)] for q, own in every.items()
                    }

                Panelist(study, f"surgeon-{number}", task.id).rate_all(answers)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, sam):
    """A small demo's folder. The models are tiny here, and serving ends when the staff are done."""
    folder = tmp_path_factory.mktemp("manual")
    tiny = write_recipe(folder / "tiny.toml", write_backbone(folder / "backbone"), epochs=1)
    named, fast = recipe._named, recipe.load_recipe(tiny)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "_named", lambda name: fast if name == "fast" else named(name))
        patch.setattr(server, "run", do_the_staffs_part)
        patch.setattr(server, "listen", lambda host, _, listen=server.listen: listen(host, 0))
        patch.setattr("trocar.study.work.watching.require_watched", lambda *_: None)
        patch.setattr(steps, "VIDEOS", 3)
        patch.setattr(steps, "WORKERS", 4)
        steps.run_demo(folder / "demo")
        edit_protocol(folder / "demo/study", workers_per_frame=3)
        set_settings(folder / "demo/study", {"assistance.model": str(sam)})
        for name, content in FILES.items():
            (folder / "demo" / name).write_text(content)
        trocar.backup(folder / "demo/study", folder / "demo/replication")
        yield folder / "demo"


@pytest.mark.slow
def test_the_examples_run(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # With no Java, METEOR is left out, which is slow to start.
    monkeypatch.setattr("trocar.workflows.sensitivity.SEEDS", 1)
    for page in PAGES:
        monkeypatch.chdir(shutil.copytree(demo, tmp_path / page.parent.name / page.stem))
        names = {}
        for example in examples(page):
            if isinstance(example, str):
                exec(example, names)
            elif not " ".join(example).startswith(ONLY_PARSED):
                done = CliRunner().invoke(app, example, input="y\n")
                assert done.exit_code == 0, (page.name, example, done.exception, done.output)
        for promised in re.findall(r"# (?:then open|writes) (\S+\.html)", page.read_text()):
            assert Path(promised).is_file(), (page.name, promised)


@every_page
def test_the_commands_are_well_formed(page):
    known = dict(commands())
    for words in (example for example in examples(page) if isinstance(example, list)):
        name = words[0] if words[0] in known else " ".join(words[:2])
        assert known[name].make_context(name, words[len(name.split()) :]).params


@pytest.mark.parametrize(("name", "command"), [*commands()], ids=[name for name, _ in commands()])
def test_the_reference_has_a_commands_options_and_no_others(name, command):
    (section,) = re.findall(rf"(?ms)^### `trocar {name}\b(.*?)(?=^#|\Z)", text_of("commands.md"))
    shared = {"--json", "--seed"}
    options = {o for p in command.params for o in (*p.opts, *p.secondary_opts) if o[0] == "-"}
    assert set(re.findall(r"`(--?[a-z-]+)", section)) - shared == options - shared


def test_the_page_of_settings_is_written_from_the_protocol_and_has_all_of_it():
    page = runpy.run_path(ROOT / "docs/settings_page.py")
    assert page["written"]() == text_of("protocol.md"), "run: make format"
    listed = " ".join(names for _, names in page["TABLE"].findall(text_of("protocol.md")))
    assert sorted(listed.split()) == sorted(Protocol.model_fields)
    assert "| None |" not in text_of("protocol.md")


@pytest.mark.parametrize("module", [trocar, trocar.scoring], ids=lambda module: module.__name__)
def test_every_public_name_is_documented(module):
    for name in module.__all__:
        assert getattr(module, name).__doc__, name
        assert f"`{name}`" in text_of("library.md")


def test_every_benchmark_is_listed_and_made():
    scripts = {p.stem for p in ROOT.glob("benchmarks/*.py") if "__main__" in p.read_text()}
    made = re.search(r"(?s)QUICK :=(.*?)\n\n", (ROOT / "Makefile").read_text())[1]
    assert set(re.findall("[a-z_]+", made)) == scripts - {"bare_route"}
    assert scripts - set(re.findall(r"`(\w+)`", text_of("benchmarks.md"))) == {"bare_route"}


@every_page
def test_links_lead_to_a_page_and_its_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", ["architecture.md", "papers.md"])
def test_the_modules_that_it_names_exist(name):
    paths = re.findall(r"`([a-z]+/[\w/]*(?:\.\w+)?)`", text_of(name))
    assert [
        p for p in paths if not ((ROOT / p).exists() or (ROOT / "src/trocar" / p).exists())
    ] == []
