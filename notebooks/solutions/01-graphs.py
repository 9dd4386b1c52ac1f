"""Solutions for 01-graphs.ipynb."""

import tfmini as tf


# %% 1.1
def hypotenuse(a, b):
    return tf.sqrt(a * a + b * b)


# %% 1.2
# Follow the arrows back from t: they never reach r or v.
order = ["p", "q", "s", "u", "t"]


# %% 1.3
def deposit(balance, amount):
    return balance.assign(balance + amount)
