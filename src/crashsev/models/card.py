"""What a report says of the saved model, without the libraries that it takes to load one."""

from dataclasses import dataclass


@dataclass
class Card:
    """`members` has each one's weight."""

    members: dict[str, float]
    rule: str
    recall_floor: float
    libraries: dict[str, str]
    data_sha256: dict[str, str]
