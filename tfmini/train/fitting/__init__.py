"""What `Network.fit` does, in the order in which it does it.

settings     checks the arguments
task         reads X and y, and settles the loss; `padding` checks that padded steps will not count
scores       the nodes of each output's loss and metrics; `feeding` says how batches enter them
objective    the graph of one step, and the graph that scores
training     the loop, with `shuffling`, early `stopping`, and the `unfinished` epoch of `fit(steps=)`
statistics   measures batch normalisation's statistics for the last weights
reporting    the progress bar, and the error for divergence
diagnosis    warns of a fit that ended no better than a constant
"""
