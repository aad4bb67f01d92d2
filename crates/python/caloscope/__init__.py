"""Turns a calorimeter's cell energies into physics.

A `Model` is opened once and called on arrays. Each function does what the command of its name does, and its keywords
are that command's options: `units="GeV,cm"`, `columns={"x": "posX"}`, `force=True`, and `class_` and `from_` with an
underscore. A `Builder` makes a network of your own.

`events` are a file, an awkward array or a dict of columns as uproot gives them, a NumPy array of images, or a list of
those. Energies are in MeV and lengths in mm. Bad input raises `ValueError`, and a failure of the system `OSError`.
Other threads run during a call, Ctrl-C stops it, and its notes go to the logger `caloscope`.
"""

from ._errors import (
    DamagedFileError,
    DivergedError,
    OutputExistsError,
    SettingError,
    WrongDetectorError,
    WrongTaskError,
)
from ._functions import (
    calibrate,
    cluster,
    compare,
    composition,
    display,
    evaluate,
    export,
    identify,
    inspect,
    measure,
    read,
    simulate,
    study,
    train,
    variables,
)
from ._model import Model
from ._native import __version__
from ._network import Builder, Network, Value, Window
from ._results import Picture, Report

__all__ = [
    "Builder",
    "DamagedFileError",
    "DivergedError",
    "Model",
    "Network",
    "OutputExistsError",
    "Picture",
    "Report",
    "SettingError",
    "Value",
    "Window",
    "WrongDetectorError",
    "WrongTaskError",
    "__version__",
    "calibrate",
    "cluster",
    "compare",
    "composition",
    "display",
    "evaluate",
    "export",
    "identify",
    "inspect",
    "measure",
    "read",
    "simulate",
    "study",
    "train",
    "variables",
]
