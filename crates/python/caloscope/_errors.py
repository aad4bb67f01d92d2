"""The errors that a caller can act on. All are a `ValueError`, as any other bad input is."""


class SettingError(ValueError):
    """The keyword `name` has a wrong value, or does not apply."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class OutputExistsError(FileExistsError, ValueError):
    """The output is there already. `force=True` replaces it."""


class DamagedFileError(ValueError):
    """A file is cut off, or has changed since it was written."""


class WrongDetectorError(ValueError):
    """The events and the model, or two inputs, are for different detectors."""


class WrongTaskError(ValueError):
    """The model answers another question than was asked."""


class DivergedError(ValueError):
    """A training's loss is not finite."""
