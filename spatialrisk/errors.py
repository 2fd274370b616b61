"""The one error that a user's input can cause."""

from spatialrisk.keys import without_keys


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the fix.

    It names an option as a keyword, such as `task=`. The shell and QGIS respell those in their own terms.

    >>> import spatialrisk as sr
    >>> try:
    ...     sr.read_points("no such file.gpkg")
    ... except sr.InputError as error:
    ...     print(error)
    The file no such file.gpkg does not exist; check the path.
    """

    def __init__(self, message: str) -> None:
        super().__init__(without_keys(message))
