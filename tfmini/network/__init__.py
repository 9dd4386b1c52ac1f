"""A Network: dense layers with their own graph and session, and the loop that trains them."""

from tfmini.network.history import History, Progress
from tfmini.network.network import Network

__all__ = ["History", "Network", "Progress"]
