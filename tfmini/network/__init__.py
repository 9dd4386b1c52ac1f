"""A Network: layers with their own graph and session, which can be trained and saved."""

from tfmini.network.network import Network
from tfmini.train.history import History, Progress

__all__ = ["History", "Network", "Progress"]
