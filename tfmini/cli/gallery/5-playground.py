"""A run in the playground."""

# %%
import tfmini as tf

# %% playground: What each unit has learnt, with the decision regions and both losses
playground = tf.playground(data="moons", hidden=[4, 3], activation="tanh")
playground.train(epochs=60)
playground.figure.caption("Two moons, after 60 epochs")
