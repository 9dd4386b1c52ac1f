"""Solutions for 07-normalizing-inputs.ipynb."""


# %% 7.1
def symmetric(X):
    low, high = X.min(axis=0), X.max(axis=0)
    return 2 * (X - low) / (high - low) - 1


# %% 7.2
def normalized(train, test):
    return (test - train.mean(axis=0)) / train.std(axis=0)


# %% 7.3
# J = 50w², so a step makes w into (1 − 100α)w. That factor passes −1 at α = 2/100.
limit = 0.02
