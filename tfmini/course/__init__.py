"""What the course's notebooks need besides tfmini itself.

checking      `check`, which runs a student's answer and gives the verdict
marking       comparing an answer with the right one, and with the common mistakes
shortcuts     refusing an answer that calls what it was meant to write
exercises     the marking of each lesson
sliding       a picture with sliders
showing       errors, warnings and source code, as a cell's output
requirements  what a lesson needs installed
lessons       where the notebooks are, and copying them out
"""

from tfmini.course.checking import check
from tfmini.course.requirements import needs
from tfmini.course.showing import show_error, show_source, show_warnings
from tfmini.course.sliding import sliders

__all__ = ["check", "needs", "show_error", "show_source", "show_warnings", "sliders"]
