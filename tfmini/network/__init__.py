"""A Network: dense layers with their own graph and session, and the loop that trains them."""

from tfmini.network.network import Network
from tfmini.train.history import History, Progress

__all__ = ["History", "Network", "Progress"]
