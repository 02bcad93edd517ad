"""What `study.toml` holds. Each setting is declared once."""

from dataclasses import replace
from operator import attrgetter
from typing import Literal, Self

from pydantic import model_validator

from trocar.protocol.fields import Section, Text, frame_scale, refuse_repeats, setting
from trocar.protocol.instruments import IGNORE, Instrument, Keypoint, Structure
from trocar.protocol.questions import (
    INSTRUCTION,
    INSTRUCTIONS,
    MARKS,
    RESERVED_IDS,
    AnyQuestion,
    MarksQuestion,
    Question,
    TextQuestion,
)
from trocar.protocol.release import Release
from trocar.protocol.sections import (
    Adaptive,
    Assistance,
    Clearing,
    Consent,
    Context,
    Instructions,
    LabelNames,
    Panel,
    Pay,
    PhaseNames,
    Qualification,
    Recruiting,
    Rules,
    StudyPrivacy,
    Words,
)
from trocar.protocol.tasks import ItemType, Task, TaskSettings, compares


class Protocol(Section):
    """The design of a study: what is asked, of whom, by which rules and for what pay."""

    format: Literal[1] = setting("Format", "The version of this file's format, which is 1.")
    title: Text = setting("Title", "The study's name, which heads every page and report.")
    notice: str = setting(
        "Notice",
        'A line on top of reports and in exports, such as "The workers are simulated".',
        "",
    )
    phases: tuple[Text, ...] = setting(
        "Phases", "The parts of an operation, in order. Frames are drawn from each.", ()
    )
    phase_names: PhaseNames = setting(
        "Names in phase files",
        "How the names in other people's phase files become your phases.",
        PhaseNames(),
    )
    label_names: LabelNames = setting(
        "Names in label files",
        "How the names in other people's label files become your classes.",
        LabelNames(),
    )
    privacy: StudyPrivacy = setting(
        "Privacy",
        "The parts of the picture that nobody may see, such as a patient's details.",
        StudyPrivacy(),
    )
    clearing: Clearing = setting(
        "Clearing", "Whether staff check each picture before anybody else sees it.", Clearing()
    )
    consent: Consent = setting("Consent", "What a worker agrees to before they start.")
    rules: Rules = setting(
        "Rules", "How much is asked of workers, and how their work is checked.", Rules()
    )
    adaptive: Adaptive = setting(
        "Stopping early",
        "Whether to ask fewer workers about an item on which the first ones agree.",
        Adaptive(),
    )
    qualification: Qualification = setting(
        "Qualification", "The test that a worker takes before any real work.", Qualification()
    )
    context: Context = setting(
        "Video around a frame",
        "Whether workers can see the moments before and after a frame.",
        Context(),
    )
    assistance: Assistance = setting(
        "Assistance with masks", "A model, SAM 2, that turns clicks into masks.", Assistance()
    )
    pay: Pay = setting("Pay", "Amounts are in whole cents.", Pay())
    recruiting: Recruiting = setting(
        "Other platforms", "Settings for a recruiting platform other than Prolific.", Recruiting()
    )
    instructions: Instructions = setting(
        "Instructions",
        "Sentences that say what the surgeon should do, from which a model can learn.",
        Instructions(),
    )
    panel: Panel = setting("Panel", "Invited experts, who rate the same items blind.", Panel())
    words: Words = setting("Words", "What the pages call the things that are marked.", Words())
    release: Release = setting("Release", "What a published data set says of itself.", Release())
    instruments: tuple[Instrument, ...] = setting(
        "Instruments",
        "What workers mark in a frame. One with no key points and no other shape is only named.",
        (),
    )
    structures: tuple[Structure, ...] = setting(
        "Structures",
        "Anatomy and implants. They have the settings of an instrument, and are drawn as masks "
        "by default.",
        (),
    )
    questions: tuple[AnyQuestion, ...] = setting(
        "Questions", "Your own questions about a frame, a clip or a pair.", ()
    )
    tasks: tuple[TaskSettings, ...] = setting(
        "Tasks",
        "A task is the questions that are asked together, on one screen. Any setting that it "
        "leaves out is taken from the rules and the pay.",
        (),
    )

    @property
    def classes(self) -> tuple[Instrument, ...]:
        """The instruments and the structures, which are all that can be marked."""
        return (*self.instruments, *self.structures)

    @property
    def has_shapes(self) -> bool:
        """With any box or mask, workers vote on each object, and not on the frame as a whole."""
        return any(each.is_drawn for each in self.classes)

    @property
    def has_keypoints(self) -> bool:
        return any(each.keypoints for each in self.classes)

    @property
    def most_marks(self) -> int:
        return self.rules.max_marks if self.has_shapes else self.rules.max_instruments

    @property
    def all_questions(self) -> list[Question]:
        """The marks, if there are instruments, then the instruction, then the lab's questions."""
        prompt = f"Which {self.words.plural} do you see?"
        marks = [MarksQuestion(id=MARKS, kind="marks", prompt=prompt)] if self.classes else []
        instruction = TextQuestion(
            id=INSTRUCTION, kind="text", prompt=self.instructions.prompt, task=INSTRUCTIONS
        )
        return [*marks, instruction, *self.questions]

    @property
    def staff_questions(self) -> list[Question]:
        """The questions that the page for writing references asks."""
        unasked = INSTRUCTION if self.instructions.written_by == "nobody" else None
        return [question for question in self.all_questions if question.id != unasked]

    @property
    def all_tasks(self) -> dict[str, Task]:
        """The tasks by id, in the order that a worker is given them."""
        asked: dict[str, tuple[Question, ...]] = {}
        for question in self.all_questions:
            asked[question.task_id] = (*asked.get(question.task_id, ()), question)
        return {task_id: self._task(task_id, own) for task_id, own in asked.items()}

    @property
    def crowd_tasks(self) -> list[Task]:
        """The tasks that workers are given."""
        return [task for task in self.all_tasks.values() if task.workers_per_item]

    @property
    def item_types(self) -> set[ItemType]:
        """The types of item that are asked about: frames, clips or both."""
        tasks = self.all_tasks
        return {tasks[question.task_id].shows for question in self.staff_questions}

    @property
    def tasks_by_pay(self) -> list[Task]:
        """The first of the workers' tasks, and each whose assignments differ from that one's."""
        first, *rest = self.crowd_tasks or [self.all_tasks[INSTRUCTIONS]]
        terms = attrgetter("item_type", "items_per_assignment", "assignment_cents")
        return [first, *(task for task in rest if terms(task) != terms(first))]

    @property
    def is_paid(self) -> bool:
        """Whether a worker can earn anything."""
        extras = self.pay.qualification_cents + self.pay.first_bonus_cents
        return any(task.assignment_cents + extras for task in self.crowd_tasks)

    @property
    def taught(self) -> list[Instrument]:
        """The classes that training and qualification cover. One that is only named is not."""
        return [each for each in self.placed if each.taught]

    @property
    def placed(self) -> list[Instrument]:
        """The classes whose place a model can learn."""
        return [each for each in self.classes if each.is_placed and each.id != IGNORE]

    def instrument(self, instrument_id: str) -> Instrument:
        for each in self.classes:
            if each.id == instrument_id:
                return each
        raise KeyError(instrument_id)

    def min_iou(self, instrument_id: str) -> float:
        own = self.instrument(instrument_id).min_iou
        return self.rules.min_iou if own is None else own

    def tolerance_px(self, keypoint: Keypoint, size: tuple[int, int]) -> float:
        """How far from the reference a click may land, on a frame of `size`."""
        return (keypoint.tolerance_px or self.rules.tolerance_px) * frame_scale(size)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        refuse_repeats(self.phases, "phases")
        refuse_repeats((each.id for each in self.classes), "instruments")
        if any(each.id == "none" for each in self.classes):
            raise ValueError("the id 'none' is kept for the answer \"no instrument\"")
        if self.classes and not (self.has_keypoints or self.has_shapes):
            raise ValueError("at least one instrument needs key points, or a shape")
        if not self.staff_questions:
            raise ValueError("it asks nothing. Add [[questions]] or [[instruments]]")
        return self

    @model_validator(mode="after")
    def _check_tasks(self) -> Self:
        for what, tables in (("questions", self.questions), ("tasks", self.tasks)):
            refuse_repeats((table.id for table in tables), what)
            if taken := RESERVED_IDS & {table.id for table in tables}:
                raise ValueError(f"{what}: the id '{min(taken)}' is taken. Choose another")
        tasks = self.all_tasks
        if unused := {table.id for table in self.tasks} - tasks.keys():
            raise ValueError(f"no question is in the task '{min(unused)}'")
        named = {INSTRUCTIONS, *(table.id for table in self.tasks)}
        named |= {MARKS} if self.classes else set()
        for question in self.questions:
            if question.task_id not in named | {question.id}:
                raise ValueError(
                    f"'{question.id}' is in the task '{question.task}', which [[tasks]] lacks"
                )
        for task in tasks.values():
            task.check()
        return self

    def _task(self, task_id: str, questions: tuple[Question, ...]) -> Task:
        rules, can_be_graded = self.rules, any(question.graded for question in questions)
        workers = rules.workers_per_frame
        if compares(questions):  # More is learnt from a new pair than from the same one again.
            workers = min(workers, 1)
        task = Task(
            task_id,
            questions,
            workers_per_item=workers,
            items_per_assignment=rules.frames_per_assignment,
            gold_per_assignment=rules.gold_per_assignment if can_be_graded else 0,
            lease_minutes=rules.lease_minutes,
            assignment_cents=self.pay.assignment_cents,
        )
        if task_id == INSTRUCTIONS:
            writers = self.instructions.per_frame * (self.instructions.written_by == "workers")
            told_of = (MARKS,) if self.classes else ()
            return replace(task, workers_per_item=writers, told_of=told_of)
        own = next((table for table in self.tasks if table.id == task_id), TaskSettings(id=task_id))
        settings = own.model_dump(exclude_none=True, exclude={"item_type"})
        return replace(task, shows=ItemType(own.item_type), **settings)
