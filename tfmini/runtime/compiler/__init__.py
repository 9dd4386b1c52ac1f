"""The compiler: from a plan and the shapes of one run to straight-line NumPy. Its files, in the order of its work:

tracing     calls each op's forward with `symbols`, which record what is done to them; constants fold on the way
hollow      gives it the shapes of a run that would take too long to interpret
indexing    turns x[key], and its reverse in gradients, into primitives
nests       turns windows and their products into one primitive, in the memory order that `layouts` chooses
ir          the intermediate representation (IR) that they record; it merges repeated work and simplifies
rows        keeps the update of a large table to the rows that were looked up
packing     joins the like updates of many variables into one update of a flat array
loops       is the primitive for `scan`, whose body is IR too
fission     moves work out of loops, to be done for all steps at once by `batching`
blocking    finds loops whose rows are independent, and `stepping` says where a step's values lie
idioms      lowers each primitive to the form in which a tier does it fastest
schedule    drops unused work, and groups elementwise work that can share a loop
targets     runs those last passes in the way of one tier
printer     prints the source, with `statements` and `numpy_nests` for the primitives and `memory` for their buffers
costs       says when native code repays its compile
blas        keeps BLAS's threads from slowing small products until then
program     does all of the above, and runs the source
"""
