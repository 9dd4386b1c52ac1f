"""From the data that users hold to the arrays that a graph takes, or to a message that says what is in the way.

In reading order:

tables      lists, arrays and frames as a table of numbers
sequences   sequences of unequal lengths, padded to one array
examples    X, scaled and in the graph's dtype
heads       what an output can stand for: probabilities, logits or other numbers
targets     y, as numbers or as class numbers
encodings   the scalers, column names and classes that the first `fit` settles
weighting   rows, steps and classes that count more than others
advice      the likely cure for data that does not fit
"""
