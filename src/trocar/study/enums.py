"""The closed sets of values that a study stores, and that its callers name."""

from enum import StrEnum


class Role(StrEnum):
    WORKER = "worker"
    STUDENT = "student"
    """Marks timelines, clears frames, and drafts references for an expert."""
    PANELIST = "panelist"
    """Rates cleared items blind, and settles differences with the panel. Is not staff."""
    EXPERT = "expert"
    OWNER = "owner"
    """Manages people and money, and may do all that an expert may."""


class Standing(StrEnum):
    NEW = "new"
    TRAINED = "trained"
    QUALIFIED = "qualified"
    FAILED = "failed"
    REVOKED = "revoked"
    WITHDRAWN = "withdrawn"


class Use(StrEnum):
    """What a reference frame is set aside for. Such a frame is no part of the crowd's work."""

    TRAINING = "training"
    PRACTICE = "practice"
    QUALIFICATION = "qualification"
    GOLD = "gold"


class Clearance(StrEnum):
    """Whether a frame and its context strip may be shown."""

    PENDING = "pending"
    CLEARED = "cleared"
    REFUSED = "refused"
    EXCLUDED = "excluded"
    """It lies in a stretch that was excluded after it had been added."""


class Origin(StrEnum):
    """Where a reference came from."""

    DRAWN = "drawn"
    IMPORTED = "imported"
    WORKERS = "workers"
    """An expert took it from some workers' answers."""
    PANEL = "panel"
    """A panel differed, and settled on it."""
    UNKNOWN = "unknown"
    """It was stored before origins were."""


class MaskState(StrEnum):
    """The state of a mask that a model derived. Doubtful and rejected ones are not exported."""

    UNSEEN = "unseen"
    DOUBTFUL = "doubtful"
    ACCEPTED = "accepted"
    MENDED = "mended"
    REJECTED = "rejected"


class EntryKind(StrEnum):
    PHASE = "phase"
    """A phase lasts until the next entry of this kind. An entry with no text begins a gap."""
    EXCLUDED = "excluded"
    INSTRUCTION = "instruction"


class Approval(StrEnum):
    """The state of an instruction from a transcript or a student. Only approved ones are used."""

    DRAFT = "draft"
    APPROVED = "approved"
    REJECTED = "rejected"


class Stage(StrEnum):
    """The stage of an assignment, and of the Prolific study whose submission pays for it."""

    QUALIFICATION = "qualification"
    MAIN = "main"


class State(StrEnum):
    OPEN = "open"
    LAPSED = "lapsed"
    PASSED = "passed"
    FAILED = "failed"


class Method(StrEnum):
    APPROVAL = "approval"
    BONUS = "bonus"
    SHEET = "sheet"
    OUTSIDE = "outside"
    """The owner has said that it was paid, though the study had no record of that."""


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    """Its process ended without a word, as when it is killed or the machine stops."""
