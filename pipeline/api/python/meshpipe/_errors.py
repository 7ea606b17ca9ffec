"""What a run raises, and warns of."""

from typing import Any

REFUSED, LIMIT_MISSED = 2, 3


class Error(Exception):
    """A run was refused, or failed. The message is the program's, and `code` its exit code."""

    def __init__(self, message: str, code: int = REFUSED) -> None:
        super().__init__(message)
        self.code = code


class LimitMissed(Error):
    """The stages ran, but missed a limit that one of them set. `result` is what they made."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message, LIMIT_MISSED)
        self.result = result


class MeshWarning(UserWarning):
    """One of the program's warnings, such as that a field could not be kept as it was."""
