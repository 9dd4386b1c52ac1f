"""The same work in each library's own idiom. A module has as much of this as its workloads need:

put(array)                  the library's own kind of array, made before the clock starts
Model(case)                 .step(x, y) gives the loss, .forward(x) the outputs; both take what `put` gives
Estimator(case)             .fit(x, y, shuffle) gives each epoch's loss, .predict(x) the outputs; both take NumPy arrays
                            .save(path) writes the weights and the optimiser's state
is_warming_up()             whether more runs would make it compile
descent(case, feeds, weights, loss)   a function of the feeds that takes one step on a graph, and gives its loss
expression(case)            a function of a and b that gives a × b + a
chain(case, function)       the value and the slope of the function at 1
"""
