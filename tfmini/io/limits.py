"""How large a file may be. One that declares more is refused before any room is made for it."""

MAX_BYTES = 2**31  # of all arrays together, and of any one value that a graph declares
MAX_HEADER_BYTES = 2**27
