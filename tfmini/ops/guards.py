from tfmini.ops.corners import *  # noqa: F403
