"""The kinds of features that a gallery can hold."""

from typing import Literal

Kind = Literal["embedding", "pixels"]
