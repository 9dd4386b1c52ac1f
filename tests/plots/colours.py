"""The lecture's colours for classes and their regions."""

from tfmini.draw.plots.canvas import Palette
from tfmini.draw.themes import THEMES

colour, pale = Palette(THEMES["lecture"]).colour, Palette(THEMES["lecture"]).pale
