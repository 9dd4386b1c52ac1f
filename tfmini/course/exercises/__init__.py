"""The checks: a module for each notebook, whose EXERCISES each return a word of praise or raise `Wrong`."""
