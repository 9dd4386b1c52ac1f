"""Solutions for 15-sequences.ipynb."""

import numpy as np

# %% 15.1
new_c = 0.75 * 2 + 0.5 * -0.8
new_h = 0.2 * np.tanh(new_c)


# %% 15.2
def read(tokens, table, W, U, b):
    h, states = np.zeros(len(U)), []
    for token in tokens:
        h = np.tanh(table[token] @ W + h @ U + b)
        states.append(h)
    return states


# %% 15.3
# A 1 gives z = h + 21 − 20, which counts. A 0 gives z = h − 20, which relu makes 0 for any count up to 20.
input_weight = 21
state_weight = 1
bias = -20
