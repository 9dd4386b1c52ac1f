"""The compiler: from a plan and the shapes of one run to a list of simple instructions, which a tier then prints.

Tracing
ir          the intermediate representation (IR); it merges repeated work and simplifies
tracing     calls each op's forward with `symbols`, which record what is done to them; constants fold on the way
abstract    gives tracing the shapes of a run that would take too long to interpret
indexing    turns x[key], and its reverse in gradients, into primitives
loop_nests  turns windows and their products into one primitive, in the memory order that `layouts` chooses
listing     shows a plan and its IR as text

Passes, in the order in which they run
rows        keeps the update of a large table to the rows that were looked up
packing     joins the like updates of many variables into one update of a flat array
costs       says when native code repays its compile
loops/      moves what it can out of each `scan`
lowering    brings each primitive into the form in which a tier does it fastest
schedule    drops unused work, and groups elementwise work that can share a loop
targets     runs those last three in the way of one tier
"""
