"""What the course's notebooks need besides tfmini itself.

checking   `check`, which marks an exercise, and the tools that the marking is written with
shortcuts  refusing an answer that calls what it was meant to write
exercises  the marking of each lesson
sliding    a picture with sliders
showing    errors, warnings and source code, as a cell's output
lessons    where the notebooks are, and what they need installed
"""

from tfmini.course.checking import check
from tfmini.course.lessons import needs
from tfmini.course.showing import show_error, show_source, show_warnings
from tfmini.course.sliding import sliders

__all__ = ["check", "needs", "show_error", "show_source", "show_warnings", "sliders"]
