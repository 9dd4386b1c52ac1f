"""`import tfmini.v1.as_tensorflow` makes `tensorflow` stand for `tfmini.v1` in the rest of a notebook or program."""

from tfmini.v1.aliasing import install

install()
