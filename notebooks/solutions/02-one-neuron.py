"""Solutions for 02-one-neuron.ipynb."""

# %% 2.1
net_input = 1 + 1.5 * 2 + 2 * -1
output = 0.88  # 1 / (1 + e⁻²)

# %% 2.2
# AND with every sign turned round. An output within 0.1 of its target needs |z| above 2.2.
nand_weights = [-10, -10]
nand_bias = 15

# %% 2.3
# z = 10 × (votes − 1.5), which changes sign between one vote and two.
vote_weights = [10, 10, 10]
vote_bias = -15
