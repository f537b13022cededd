"""The error that a user can act on."""


class CnerError(ValueError):
    """Bad input or a missing file. The message gives positions, never a patient's text."""
