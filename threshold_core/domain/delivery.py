"""What became of an alert."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Delivery:
    channel: str
    problem: str | None

    def __str__(self) -> str:
        return f"The {self.channel} was not sent. {self.problem}" if self.problem else f"The {self.channel} was sent."
