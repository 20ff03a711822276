"""Files to problems: graphs, formulas, tables, arrays and problem files."""

from sos.formats.kinds import KINDS
from sos.formats.options import ReadOptions
from sos.formats.read import FORMATS, Loaded, read_data, read_instance, read_problem

load = read_problem

__all__ = ["FORMATS", "KINDS", "Loaded", "ReadOptions", "load", "read_data", "read_instance", "read_problem"]
