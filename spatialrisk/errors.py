"""The one error that a user's input can cause."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the fix."""
