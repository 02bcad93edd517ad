import pandas as pd
import pytest

from tests.support.reports import Report
from trocar.formats.documents import read_toml
from trocar.formats.outputs import Output
from trocar.motion.skill import against_ratings
from trocar.presets import preset_folder
from trocar.protocol import Protocol
from trocar.report.motion import write_skill_report


@pytest.mark.parametrize("operations", [3, 6])
def test_the_page_plots_intervals_or_says_why_there_are_none(tmp_path, operations):
    clips = pd.DataFrame(
        {
            "question": "aim",
            "procedure": [at % operations for at in range(6)],
            "start_s": 0,
            "rating": [1, 2, 3, 3, 4, 5],
            "path_length": [9, 7, 8, 4, 5, 1],
            "speed_correlation": float("nan"),
        }
    )
    protocol = read_toml(preset_folder("skill") / "study.toml", Protocol)
    write_skill_report(Output(tmp_path / "skill.html"), protocol, clips, against_ratings(clips))
    page = Report(tmp_path / "skill.html")
    assert f"6 clips of {operations} operations" in page.text
    assert ("needs at least 4 operations" in page.text) == (operations < 4)
    assert len(page.files("image/svg+xml")) == (operations >= 4)
    assert page.rows[-1][2:] == ["0", "0"]
