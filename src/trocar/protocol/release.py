"""What a published data set says of itself: the table `[release]`."""

import re
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, StringConstraints, model_validator

from trocar.protocol.fields import Section, Text, setting

LICENCES = {
    "CC-BY-4.0": "https://creativecommons.org/licenses/by/4.0/",
    "CC-BY-SA-4.0": "https://creativecommons.org/licenses/by-sa/4.0/",
    "CC-BY-NC-4.0": "https://creativecommons.org/licenses/by-nc/4.0/",
    "CC-BY-NC-SA-4.0": "https://creativecommons.org/licenses/by-nc-sa/4.0/",
    "CC-BY-NC-ND-4.0": "https://creativecommons.org/licenses/by-nc-nd/4.0/",
    "CC-BY-ND-4.0": "https://creativecommons.org/licenses/by-nd/4.0/",
    "CC0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "ODbL-1.0": "https://opendatacommons.org/licenses/odbl/1-0/",
    "ODC-By-1.0": "https://opendatacommons.org/licenses/by/1-0/",
    "Apache-2.0": "https://www.apache.org/licenses/LICENSE-2.0",
    "MIT": "https://opensource.org/license/mit",
}
"""The address of each licence's text, by its SPDX id."""
_ADDRESS = r"^https?://\S+$"


def licence_named(name: str) -> str:
    """Its SPDX id, or the address of any other licence.

    >>> licence_named("cc by-nc 4.0")
    'CC-BY-NC-4.0'
    """
    known = {each.casefold(): each for each in LICENCES}
    if found := known.get(re.sub(r"[\s_-]+", "-", name.strip().casefold())):
        return found
    if not re.match(_ADDRESS, name):
        raise ValueError(f"name one of {', '.join(LICENCES)}, or the https:// address of your own")
    return name


class Author(Section):
    name: Text = setting(
        "Name",
        "Write the family name first, with a comma after it. An author with no other setting can "
        "be written as just the name.",
    )
    affiliation: str = setting("Affiliation", "Their hospital or university.", "")
    orcid: Annotated[str, StringConstraints(pattern=r"^(\d{4}-){3}\d{3}[\dX]$")] | None = setting(
        "ORCID", "Their ORCID, as four groups of digits with hyphens between them.", None
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: object) -> object:
        return given if isinstance(given, dict | Author) else {"name": given}


class Release(Section):
    version: Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*$", max_length=40)] = setting(
        "Version", "Raise it for each release. One version always means one data set.", "1.0.0"
    )
    licence: Annotated[str, AfterValidator(licence_named)] | None = setting(
        "Licence",
        "A licence such as CC-BY-4.0, CC-BY-NC-4.0 or CC0-1.0, or the web address of your own "
        "terms.",
        None,
        validation_alias=AliasChoices("licence", "license"),
    )
    authors: tuple[Author, ...] = setting(
        "Authors", "The authors, in the order of the citation.", ()
    )
    ethics: str = setting("Ethics approval", "The board, and the number of its approval.", "")
    description: str = setting("Description", "A few sentences on what the data set is for.", "")
    url: Annotated[str, StringConstraints(pattern=_ADDRESS)] | None = setting(
        "Address", "The web address at which it will be published.", None
    )
    formats: tuple[Text, ...] = setting(
        "Formats",
        "The formats to publish, such as coco or yolo-detect. If you name none, they are chosen "
        "by what the study asks.",
        (),
    )

    @property
    def licence_url(self) -> str:
        return LICENCES.get(self.licence or "", self.licence or "")
