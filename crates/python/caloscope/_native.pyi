from collections.abc import Callable

__version__: str

def call(arguments: list[str], program: list[str], note: Callable[[str], object]) -> str:
    """Runs a command, and returns its result as JSON. `program` starts caloscope on a batch farm."""

def main(arguments: list[str], program: list[str]) -> int:
    """The command line. Returns its exit status."""
