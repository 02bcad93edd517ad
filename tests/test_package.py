"""What `import trocar` and `trocar --help` load, and what works without the extras."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import trocar

ROOT = Path(__file__).parents[1]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_the_command_line_loads_nothing_heavy():
    loaded = python("import sys, trocar.cli; print(*sys.modules)").stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "sqlalchemy", "fastapi", "torch"} & set(loaded)


@pytest.mark.parametrize("name", trocar.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(trocar, name).__doc__


def test_without_torch_a_study_works_and_training_names_the_extra(tmp_path):
    done = python(
        "import sys; sys.modules['torch'] = None; import trocar\n"
        f"study = trocar.init_study({str(tmp_path)!r}); trocar.write_report(study); print('ran')\n"
        "trocar.train(study, 'run')"
    )
    assert done.stdout == "ran\n"
    assert 'pip install ".[train]"' in done.stderr


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_the_manuals_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
