"""Solutions for 16-attention.ipynb."""

import numpy as np

# %% 16.1
# The products are 4, 2 and 12, so the scores are 2 and 1, with the third masked. e² / (e² + e) is 0.73.
attention_weights = [0.73, 0.27, 0]
attention_output = 0.73 * 10 + 0.27 * 20


# %% 16.2
def self_attention(X, Wq, Wk, Wv):
    Q, K, V = X @ Wq, X @ Wk, X @ Wv
    scores = Q @ K.T / np.sqrt(K.shape[1])
    scores = np.where(np.tri(len(X)), scores, -np.inf)
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    return (e / e.sum(axis=1, keepdims=True)) @ V


# %% 16.3
def sees_ahead(model, tokens):
    outputs = model(tokens)
    for place in range(1, len(tokens)):
        changed = tokens.copy()
        changed[place] = (tokens[place] + 1) % 10
        if not np.allclose(model(changed)[:place], outputs[:place]):
            return True
    return False
