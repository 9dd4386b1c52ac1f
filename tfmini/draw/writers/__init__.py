"""Turning a scene into a file. In reading order:

svg     the writer that notebooks, PNG and PDF all go through
export  which writer a file's ending asks for, and PNG and PDF by way of Typst
pages   several pictures on a slide or a sheet of paper
tikz    LaTeX
dot     Graphviz

PowerPoint's writer is with the slides, in `slideshow`.
"""
