"""The `caloscope` command."""

import sys

from . import _native
from ._keywords import PROGRAM


def main() -> int:
    return _native.main(sys.argv[1:], PROGRAM)


if __name__ == "__main__":
    sys.exit(main())
