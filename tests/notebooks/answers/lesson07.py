MISTAKES = [
    ("7.1", "axis=0", "", "axis=0"),
    ("7.2", "train.", "test.", "from the training rows"),
    ("7.2", "std(axis=0", "std(axis=0, ddof=1", "n − 1"),
    ("7.3", "0.02", "0.01", "the limit is higher"),
    ("7.3", "0.02", "0.2", "by -19"),
    ("7.3", "0.02", "0", "above 0"),
    ("7.1", "2 * (X - low) / (high - low) - 1", "tf.Scaler('symmetric').fit(X).transform(X)", "ready-made scaler"),
    ("7.2", "return", "return tf.Scaler('standard').fit(train).transform(test)  #", "ready-made scaler"),
]
