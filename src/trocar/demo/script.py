"""The phantom operation, step by step: what is in the surgeon's hands, and what to say of it."""

from typing import NamedTuple


class Step(NamedTuple):
    phase: str
    tools: tuple[str, ...]
    lens: str
    instruction: str


STEPS = (
    Step("side incision", ("stab",), "cloudy", "Make the side incision with the stab blade."),
    Step("main incision", ("keratome",), "cloudy", "Enter the cornea with the keratome."),
    Step("capsulorhexis", ("cystotome",), "cloudy", "Open the capsule with the cystotome."),
    Step("capsulorhexis", ("utrata",), "opened", "Tear a round opening with the forceps."),
    Step("hydrodissection", ("ac_cannula",), "wave", "Inject fluid under the capsule."),
    Step(
        "phacoemulsification",
        ("phaco", "spatula"),
        "cracked",
        "Break up the nucleus with the phaco probe.",
    ),
    Step("cortex removal", ("ia_cannula",), "cortex", "Aspirate the remaining cortex."),
    Step("lens insertion", ("injector",), "clear", "Inject the new lens into the bag."),
    Step("OVD removal", ("ia_cannula",), "implant", "Wash out the gel around the new lens."),
    Step("corneal hydration", ("ac_cannula",), "implant", "Hydrate the edges of the wound."),
    Step("suturing", (), "sutured", "Check that the suture holds the wound closed."),
)
