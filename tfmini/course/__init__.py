"""What the notebooks need besides tfmini: checks for the exercises, sliders, and ways to show errors and source."""

from tfmini.course.checking import check
from tfmini.course.showing import show_error, show_source, show_warnings
from tfmini.course.sliding import sliders

__all__ = ["check", "show_error", "show_source", "show_warnings", "sliders"]
