import subprocess
import sys

import numpy as np
import pytest

import tfmini as tf
from tests.draw.blockview import zoo
from tfmini.cli import main


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def drawn(tmp_path):
    def draw(*arguments):
        assert main(["draw", *arguments, "-o", "net.svg"]) == 0
        return (tmp_path / "net.svg").read_text(encoding="utf-8")

    return draw


def test_sizes_from_a_new_process(tmp_path):
    done = subprocess.run([sys.executable, "-m", "tfmini", "draw", "3-4-4-3", "-o", "net.svg"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert (tmp_path / "net.svg").read_text(encoding="utf-8") == tf.draw.neurons([3, 4, 4, 3]).svg


def test_options_are_the_librarys(drawn):
    options = ["--annotate", "layers,weights", "sizes", "--notation", "square", "--bias", "--features", "a b,c"]
    options += ["--activation", "relu", "--output-activation", "softmax", "--theme", "high_contrast"]
    figure = tf.draw.neurons(
        tf.Network([2, 9, 3], "relu", "softmax"),
        annotate=["layers", "weights", "sizes"],
        notation="square",
        bias=True,
        features=["a b", "c"],
        theme="high_contrast",
    )
    expected = figure.mark("hidden", "$a = f(z)$").caption("Hello").svg
    assert drawn("2-9-3", *options, "--mark", "hidden=$a = f(z)$", "--caption", "Hello") == expected


def test_any_size_is_drawn_without_making_its_weights(drawn):
    assert "1,000,000 units" in drawn("1000000-1000000-10")


def test_a_seed_gives_a_worksheet_and_its_key(drawn):
    same = ["2-1", "--inputs", "-1", "2", "--seed", "3"]
    assert drawn(*same, "--answer-key") == drawn(*same, "--answer-key") != drawn(*same[:-1], "4", "--answer-key")
    assert "·" in drawn(*same, "--answer-key")
    assert "·" not in drawn(*same, "--worksheet")


@pytest.mark.parametrize("name", ["model.npz", "model.onnx"])
def test_files_draw_with_their_own_weights(name, drawn):
    network = tf.Network([2, 3, 1], "tanh", seed=1)
    (network.save if name.endswith("npz") else network.to_onnx)(name)
    assert drawn(name, "--inputs", "1,2") == tf.draw.neurons(network, inputs=[1, 2]).svg


def test_a_network_that_is_no_chain_of_dense_layers_is_drawn_as_layers(drawn, tmp_path):
    net, image = zoo.lenet(), np.arange(784.0).reshape(28, 28, 1) / 784
    net.save(tmp_path / "lenet.npz")
    np.save(tmp_path / "image.npy", image)
    assert drawn("lenet.npz") == tf.draw.layers(net).svg
    svg = drawn("lenet.npz", "--style", "volumes", "--inputs", "image.npy", "--brace", "Dense=Head")
    assert svg == tf.draw.layers(net, inputs=image, style="volumes").brace("Dense", "Head").svg


def test_the_op_view(drawn):
    svg = drawn("3-4", "--view", "graph", "--shapes", "letters")
    assert "matmul" in svg
    assert "[n × m]" in svg


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["3"], "two or more"),
        (["3-0-2"], "positive"),
        (["missing.npz"], "neither a file"),
        (["broken.npz"], "broken.npz"),
        (["broken.npz", "--seed", "1"], "--seed"),
        (["3-2", "--activation", "sigmod"], "sigmod"),
        (["3-2", "--inputs", "1,2"], "3 numbers"),
        (["3-2", "--inputs", "1,2,x"], "'x'"),
        (["3-2", "--mark", "middle"], "middle"),
        (["3-2", "--shapes"], "--view neurons"),
        (["3-2", "--style", "volumes", "--bias"], "--view layers"),
        (["3-2", "--style", "cell"], "LSTM"),
        (["3-2", "--inputs", "missing.npy"], "missing.npy"),
        (["3-2", "--worksheet"], "inputs"),
        (["3-2", "--seed", "-1"], "seed"),
        (["3-2", "--caption", r"$\nonsense$"], "nonsense"),
        (["3-2", "-o", "net.jpg"], ".svg"),
        (["3-2", "-o", "broken.npz/net.svg"], "broken.npz"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(arguments, cause, capsys, tmp_path):
    (tmp_path / "broken.npz").write_text("not an archive")
    assert main(["draw", "-o", "net.svg", *arguments]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert len(printed.err.splitlines()) == 1
    assert cause in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["broken.npz"]


@pytest.mark.parametrize(
    "arguments", [[], ["paint"], ["draw", "3-2"], ["draw", "3-2", "-o", "a.svg", "--max-units", "x"]]
)
def test_a_usage_error_is_one_line(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_gradients_of_a_softmax_take_a_target_or_an_output(drawn):
    same = ["2-3", "--output-activation", "softmax", "--view", "graph", "--gradients", "--inputs", "1,2"]
    assert main(["draw", *same, "-o", "net.svg"]) == 1
    assert "gradient of J" in drawn(*same, "--target", "1") == drawn(*same, "--target", "0,1,0")
    assert "gradient of ŷ[2]" in drawn(*same, "--of", "2")
