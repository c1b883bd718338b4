"""The formats that a source can have."""

from typing import Literal

Format = Literal["table", "folder", "oulad", "moodle"]
