import csv
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from tests.support.jobs import wait_for
from tests.support.prolific import Visitor
from tests.support.studies import Worker, client_for
from trocar.errors import InputError, NotFoundError
from trocar.recruit import prolific
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import JobState, Role
from trocar.study.opening import open_study
from trocar.study.pay import wages
from trocar.study.people import links
from trocar.workflows import jobs as job_starting
from trocar.workflows import paying, recruiting
from trocar.workflows.jobs import start_job

TROCAR = Path(sys.executable).with_name("trocar")


def pay_all(study):
    return paying.pay(study.folder, paying.plan_payments(study.folder))


def outcomes(study):
    return [payment.outcome for payment in paying.history(study.folder)]


def read_sheet(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_command_pays_only_when_confirmed(study):
    Worker(study).sit()
    for answer, expected in (("", []), ("y\n", ["paid"])):
        command = [TROCAR, "pay", study.folder]
        done = subprocess.run(command, input=answer, capture_output=True, text=True, check=True)
        assert "In all: 1.60 USD, and about 0.53 USD in fees." in done.stdout
        assert outcomes(study) == expected


def test_a_sheet_pays_each_cent_once(study):
    named, sent = Visitor(study), Visitor(study)
    named.enter(f"/join/{links.personal_token(study, Role.WORKER, '=SUM(A1)')}")
    sent.enter(
        recruiting.entry_link(study.folder, address="http://testserver", trusted_network=True)
        + "007"
    )
    for worker in (named, sent):
        worker.train()
        worker.sit()
    plan = paying.plan_payments(study.folder)
    named.sit()  # After the plan was shown, so it was not confirmed.
    first = read_sheet(paying.pay(study.folder, plan).sheet)
    assert [(row["payee"], row["amount"], row["code"]) for row in first] == [
        ("'=SUM(A1)", "0.50", ""),
        ("007", "0.50", sent.code()),
    ]
    assert paying.pay(study.folder, plan).sheet is None
    assert [row["amount"] for row in read_sheet(pay_all(study).sheet)] == ["1.10"]
    assert not paying.plan_payments(study.folder).transfers
    paying.settle(study.folder, [int(first[1]["payment"])], paid=False)
    assert [row["payee"] for row in read_sheet(pay_all(study).sheet)] == ["007"]


def test_a_sheet_that_cannot_be_written_pays_nobody(study):
    Worker(study)
    (study.folder / "payouts").touch()
    with pytest.raises(InputError, match="Nobody was paid"):
        pay_all(study)
    assert paying.plan_payments(study.folder).totals_cents == {"USD": 50}


def test_prolific_pays_what_the_ledger_holds(study, mock, offered, participant, cli):
    participant("ann").qualify().work().work()
    late, by_hand, busy = (participant(name).qualify().work() for name in ("bob", "cat", "dan"))
    mock.submissions[late.submission]["status"] = "TIMED-OUT"
    mock.submissions[busy.submission]["status"] = "ACTIVE"
    mock.approve(by_hand.submission)
    copied, _ = mock.start(offered.main, "eve")
    mock.complete(copied, busy.code())
    shown = json.loads(cli("pay", study.folder, "--json").stdout)
    assert (shown["paid"], mock.paid_cents, mock.bonuses) == (None, {"cat": 100}, {})
    assert shown["plan"]["unearned"] == [copied]
    assert [held["account"]["payee"] for held in shown["plan"]["held"]] == ["dan"]
    for _ in range(2):
        assert not pay_all(study).problems
        assert mock.paid_cents == {"ann": 260, "bob": 160, "cat": 160, "dan": 50}


def test_a_reward_edited_on_prolific_is_topped_up_or_warned_of(study, mock, offered, participant):
    participant("ann").qualify().work()
    mock.studies[offered.main]["reward"] = 500
    assert "more than study.toml promises" in paying.plan_payments(study.folder).warnings[0]
    mock.studies[offered.main]["reward"] = 5
    pay_all(study)
    assert mock.paid_cents == {"ann": 160}


@pytest.mark.parametrize(
    ("fault", "arrived"),
    [
        pytest.param(lambda route: route() and None, True, id="paid, and the line dropped"),
        pytest.param(lambda route: route() and 504, True, id="paid, and a gateway timed out"),
        pytest.param(lambda route: 500, False, id="failed"),
    ],
)
def test_an_unknown_outcome_waits_to_be_settled(study, mock, participant, fault, arrived):
    participant("ann").qualify().work()
    mock.faults["/pay/"] = fault
    assert "Payment 3 may have been made" in pay_all(study).problems[0]
    plan = paying.plan_payments(study.folder)
    assert not plan.transfers
    assert plan.unknown[0].evidence.endswith("0.10" if arrived else "none so far")
    paying.settle(study.folder, [3], paid=arrived)
    pay_all(study)
    assert mock.paid_cents == {"ann": 160}
    assert "unknown" not in outcomes(study)


def test_a_call_that_times_out_is_not_repeated(study, mock, participant, monkeypatch):
    participant("ann").qualify().work()
    given_up, pay_bonus = threading.Event(), prolific.Prolific.pay_bonus

    def impatiently(api, bonus_id):
        api._http.timeout = 0.5
        pay_bonus(api, bonus_id)

    monkeypatch.setattr(prolific.Prolific, "pay_bonus", impatiently)
    mock.faults["/pay/"] = lambda route: route() and given_up.wait(60) and None
    assert "ReadTimeout" in pay_all(study).problems[0]
    given_up.set()
    pay_all(study)
    assert (outcomes(study)[-1], mock.paid_cents) == ("unknown", {"ann": 160})


def test_a_job_killed_after_the_call_is_not_tried_again(study, mock, participant, monkeypatch):
    participant("ann").qualify().work()
    processes, spawn = [], job_starting._spawn
    monkeypatch.setattr(
        job_starting, "_spawn", lambda *at: processes.append(spawn(*at)) or processes[0]
    )
    mock.faults["/pay/"] = lambda route: route() and processes[0].kill()
    job = wait_for(study, start_job(study, "pay", totals_cents={"USD": 160}))
    with open_study(study.folder) as restarted:
        assert "Interrupted" in client_for(restarted, Role.OWNER).get("/owner/jobs").text
    assert (job.state, len(processes)) == (JobState.INTERRUPTED, 1)
    assert (outcomes(study), mock.paid_cents) == (["paid", "paid", "unknown"], {"ann": 160})


def test_a_command_killed_after_the_call_does_not_pay_again(study, mock, participant):
    participant("ann").qualify().work()
    mock.faults["/pay/"] = lambda route: route() and process.kill()
    with subprocess.Popen([TROCAR, "pay", study.folder, "--yes"]) as process:
        assert process.wait() == -9
    pay_all(study)
    assert (outcomes(study), mock.paid_cents) == (["paid", "paid", "unknown"], {"ann": 160})


def test_a_refused_payment_stays_owed_and_the_rest_go_on(study, mock, participant):
    ann = participant("ann").qualify()
    participant("bob").qualify()
    mock.faults[f"{ann.submission}/transition/"] = lambda route: 400
    assert len(pay_all(study).problems) == 1
    assert mock.paid_cents == {"bob": 50}
    pay_all(study)
    assert outcomes(study) == ["not paid", "paid", "paid"]
    with pytest.raises(InputError, match="Prolific has confirmed"):
        paying.settle(study.folder, [2], paid=False)
    with pytest.raises(NotFoundError, match="no payment 9"):
        paying.settle(study.folder, [9], paid=True)


def test_commands_at_once_pay_once(database, study, mock, participant):
    for name in ("ann", "bob"):
        participant(name).qualify().work()
    Worker(study)
    plan = paying.plan_payments(study.folder)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: paying.pay(study.folder, plan), range(3)))
    assert mock.paid_cents == {"ann": 160, "bob": 160}
    assert sum(len(run.transfers) for run in runs) == len(plan.transfers) == 7
    assert len(list(study.folder.glob("payouts/*"))) == 1


def test_the_database_keeps_money_append_only(database, study):
    Worker(study)
    pay_all(study)
    for table in ("ledger", "payments", "payment_outcomes"):
        rewrite = {
            "sqlite": f"REPLACE INTO {table} SELECT * FROM {table}",
            "postgresql": f"TRUNCATE {table} CASCADE",
        }
        for change in (f"UPDATE {table} SET id = id", f"DELETE FROM {table}", rewrite[database]):
            with pytest.raises(IntegrityError, match="append-only"), study.db.writing() as session:
                session.execute(text(change))


def test_sqlite_refuses_part_of_a_cent(study):
    with pytest.raises(IntegrityError, match="whole cents"), study.db.writing() as session:
        session.add(LedgerEntry(worker_id=1, reason="tip", cents=0.5, currency="USD"))


@pytest.mark.parametrize(("minutes", "hourly_cents"), [((1, 7.5, 60), 800), ((1, 10, 12), 600)])
def test_pay_under_the_floor_is_warned_of(study, minutes, hourly_cents):
    assert wages.median_hourly_cents(study) is None
    for _ in minutes:
        Worker(study).sit()
    with study.db.writing() as session:
        done = session.scalars(select(Assignment).filter_by(task="marks"))
        for assignment, taken in zip(done, minutes, strict=True):
            assignment.started_at = assignment.finished_at - timedelta(minutes=taken)
    assert wages.median_hourly_cents(study) == hourly_cents
    warnings = paying.plan_payments(study.folder).warnings
    assert ["6.00 USD an hour" in warning for warning in warnings] == [True] * (hourly_cents < 800)
