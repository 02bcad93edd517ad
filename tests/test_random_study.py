import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.machine import StudyMachine


@pytest.mark.slow
def test_whatever_workers_and_staff_do_the_study_keeps_its_promises():
    """`python -m benchmarks.random_study` runs the same for as long as one likes."""
    briefly = settings(
        max_examples=5, stateful_step_count=30, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(1)(lambda: StudyMachine()), settings=briefly)
    assert all(StudyMachine.done[name] for name in ("save", "finish", "export", "edit"))
