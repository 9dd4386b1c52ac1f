MISTAKES = [
    ("5.1", "5 + 5", "5", "used twice"),
    ("5.1", "5 * 2", "-15", "the other input"),
    ("5.2", "grad * ", "", "multiplies it by grad"),
    ("5.2", "(1 + z * z)", "out", "log(u) itself"),
    ("5.3", "w - ", "w + ", "uphill"),
    ("5.3", "w.assign", "", "does not change"),
    ("5.1", "5 + 5 * -3", "10", "Only the sign is wrong"),
    ("5.1", "5 * 2", "7", "Start with 1 at h"),
    ("5.2", "grad * 2 * z / (1 + z * z)", "tf.gradients(tf.log(1 + z * z), z, grad)[0]", "Work it out on paper"),
    ("5.3", "w.assign(w - learning_rate * slope)", "tf.SGD(learning_rate).minimize(cost)", "uses an optimiser"),
    ("5.3", "w.assign(w - learning_rate * slope)", "tf.Momentum(learning_rate, 0).minimize(cost)", "uses an optimiser"),
    ("5.3", "w.assign(w - learning_rate * slope)", "tf.SGD(0.1).apply_gradients([(slope, w)])", "uses an optimiser"),
    ("5.3", "(slope,)", "slope", "gives a list"),
    ("5.3", "* slope", "* 2 * (w - 4)", "On the cost w³"),
]
ALSO_RIGHT = [
    ("5.3", "w.assign(w - ", "w.assign_sub("),
    ("5.3", "w.assign(w - learning_rate * slope)", "tf.assign_sub(w, learning_rate * slope)  # as tf.SGD does"),
]
