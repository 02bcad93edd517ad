"""Rules that have one owner, and that nothing else in the source may state again."""

import ast
import re
from pathlib import Path

import pytest
import typer

import trocar
from tests.support.studies import client_for
from trocar.cli import app
from trocar.cli.remedies import COMMANDS, with_remedy
from trocar.errors import Action, Remedy
from trocar.formats.videos import find_procedures
from trocar.study.enums import Role
from trocar.web.remedies import PAGES
from trocar.workflows import instructing

SOURCE = Path(trocar.__file__).parent


def files_with(pattern):
    texts = (path for path in SOURCE.rglob("*") if path.suffix in (".py", ".html", ".js"))
    return {
        path.relative_to(SOURCE).as_posix()
        for path in texts
        if "vendor" not in path.parts and re.search(pattern, path.read_text())
    }


def library_nodes():
    for path in SOURCE.rglob("*.py"):
        if "cli" not in path.relative_to(SOURCE).parts:
            yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_text())))


@pytest.mark.parametrize(
    ("pattern", "owners"),
    [
        (r"cents\)? /+ 100|scaleb", {"money.py"}),
        (r"medical device", {"notices.py"}),
        (r"\.mkv|videos\.SUFFIXES", {"formats/videos.py"}),
        (
            r"assignment_cents (/|\*)",
            {"protocol/tasks.py", "study/pay/ledger.py", "report/ethics.py"},
        ),
    ],
)
def test_a_rule_is_stated_once(pattern, owners):
    assert files_with(pattern) == owners


def test_only_the_owner_of_outputs_deletes_outside_a_studys_or_a_models_own_storage():
    deleting = files_with(r"\.unlink\(|rmtree\(|\.rmdir\(|shutil\.move\(|os\.(remove|re[a-z]+e)\(")
    assert {name for name in deleting if not name.startswith(("study/", "models/"))} == {
        *("formats/outputs.py", "formats/output_listing.py"),
        *("formats/files.py", "formats/scratch.py"),  # Their own drafts.
        "workflows/assistant.py",  # Its own socket.
        *("web/owner/uploading.py", "recruit/prolific.py"),  # An upload's records; the token.
    }


def test_whatever_writes_a_file_for_the_user_asks_the_owner_of_outputs():
    formats = "".join(path.read_text() for path in SOURCE.glob("formats/**/*.py"))
    writers = "|".join(re.findall(r"^def (write_\w+)", formats, re.MULTILINE))
    writing = files_with(
        rf"\b({writers}|drafting|write_text|write_bytes|copyfile|copytree)\(|open\(.*\"[wax]b?\""
    )
    callers = ("cli/", "web/", "workflows/", "report/", "recruit/")
    unasked = writing - files_with(r"\.replacing\(|\b(adding|releasing)\(")
    assert {name for name in unasked if name.startswith(callers)} == {
        *("workflows/jobs.py", "workflows/paying.py"),  # A study's own logs and payout sheets.
        *("report/player.py", "workflows/playable.py"),  # They are handed a draft.
        *("workflows/detecting.py", "workflows/spreading.py"),  # A run's scores; what is finished.
        *("report/release/data_sheet.py", "report/release/model_card.py"),  # Into a draft.
        "workflows/export_files.py",  # It is handed a draft too.
        *("workflows/page_jobs/media.py", "recruit/prolific.py"),  # A scratch file; the token.
    }


def test_no_message_of_the_library_names_a_command_or_an_option():
    nodes = list(library_nodes())
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    texts = [
        (name, n.value) for name, n in nodes if isinstance(n, ast.Constant) and n not in docstrings
    ]
    assert [
        (name, text) for name, text in texts if re.search(r"`trocar |\s--[a-z]", str(text))
    ] == []


def test_every_remedy_leads_to_a_command_or_an_option_that_exists():
    commands = typer.main.get_command(app).commands
    options = {o for c in commands.values() for p in c.params for o in (*p.opts, *p.secondary_opts)}
    assert COMMANDS.keys() == set(Action)
    assert {line.split()[0] for line in COMMANDS.values()} <= commands.keys()
    arguments = {
        node.value.value
        for _, node in library_nodes()
        if isinstance(node, ast.keyword) and node.arg == "argument"
    }
    assert len(arguments) > 5
    for argument in arguments:
        assert re.search("--[a-z-]+", with_remedy("", Remedy("", argument=argument)))[0] in options


def test_every_remedys_link_leads_to_a_page(study):
    owner = client_for(study, Role.OWNER)
    assert {owner.get(url).status_code for url in PAGES.values()} == {200}


def test_the_command_line_words_a_remedy_as_a_command(cli, tmp_path):
    assert cli("status", tmp_path, fails=True).stderr.endswith(
        "Make one with `trocar init STUDY`.\n"
    )


def test_instruct_and_sample_find_the_same_videos(tmp_path):
    for name in ("a.MP4", ".hidden/b.mp4", ".c.mp4", "folder.mp4/d.avi"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    sampled = [file for files in find_procedures([tmp_path]).values() for file in files]
    assert (
        instructing._images_and_videos_under(tmp_path)
        == sampled
        == [tmp_path / "a.MP4", tmp_path / "folder.mp4/d.avi"]
    )
