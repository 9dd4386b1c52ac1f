import errno
import io
import json
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import tfmini as tf
from tfmini.errors import FileAccessError, FileError, MissingFileError
from tfmini.io.archive import read_archive, write_archive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.npz"


def edit(path, change=lambda header: None, **members):
    """Change a file's header, or replace the bytes of its members."""
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(np.load(io.BytesIO(contents["tfmini.npy"])).tobytes())
    change(header)
    np.save(buffer := io.BytesIO(), np.frombuffer(json.dumps(header).encode(), np.uint8))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (contents | {"tfmini.npy": buffer.getvalue()} | members).items():
            archive.writestr(name, content)


def refused(path, words):
    with pytest.raises(FileError, match=words) as caught:
        tf.load(path)
    assert str(path) in str(caught.value)


def test_any_content_comes_back(path):
    content = {
        "plain": [None, True, 2**70, -0.1, float("inf"), "text\ud800", b"\0\xff"],
        "$tuple": {(1, 2): (slice(1, None), ..., np.dtype("int32"))},
        "a b": np.arange(3),
        "a_b": np.arange(6.0).reshape(2, 3).T,
        "tfmini": np.zeros((0, 2), bool),
    }
    write_archive(path, "note", content)
    with read_archive(path, "note") as (_, back):
        np.testing.assert_equal(back, content)
    refused(path, "holds a note, not a network or a graph")


def test_the_same_content_gives_the_same_bytes(path):
    (net := tf.Network([2, 1])).save(path)
    first = path.read_bytes()
    net.save(path)
    assert path.read_bytes() == first


def test_foreign_newer_and_missing_files(path):
    with pytest.raises(MissingFileError, match=r"work\.npz"):
        tf.load(path)
    path.write_text("a,b\n1,2\n")
    refused(path, r"not a \.npz")
    np.savez(path, weights=np.ones(3))
    refused(path, "tfmini did not write")
    tf.Network([2, 1]).save(path)
    edit(path, lambda header: header.update(version=99))
    refused(path, "version 99.*newer")


def test_a_file_cut_short_or_changed_anywhere_never_gives_other_numbers(path):
    (net := tf.Network([2, 3, 1], seed=0)).save(path)
    whole, expected = path.read_bytes(), net.predict([1, 2])
    for place in range(2, len(whole), 23):
        path.write_bytes(whole[:place])
        refused(path, "cut short|damaged")
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            assert tf.load(path).predict([1, 2]) == expected
        except FileError as error:
            assert str(path) in str(error)


def npy_header(descr, shape):
    np.lib.format.write_array_header_1_0(
        buffer := io.BytesIO(), {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("member", "words"),
    [
        (npy_header("<f4", (10**6, 10**6)), "past the limit"),
        (npy_header("<f4", (10**4, 10**4)), "does not hold"),
        (npy_header("|O", (1,)) + b"12345678", "pickle"),
        (npy_header("<f4", (2,)) + bytes(8), r"output/W has the shape \[2, 1\], not \[2\]"),
        (npy_header("<f4", (2, 2)) + bytes(16), r"output/W has the shape \[2, 1\], not \[2, 2\]"),
    ],
    ids=["huge", "hollow", "pickle", "vector", "other width"],
)
def test_arrays_are_checked_before_they_are_read(path, member, words):
    tf.Network([2, 1]).save(path)
    edit(path, **{"parameters/0/value.npy": member})
    refused(path, words)


def test_the_limit_on_all_arrays_holds_both_ways(path, monkeypatch):
    (net := tf.Network([100, 100])).save(path)
    monkeypatch.setattr("tfmini.io.archive.MAX_BYTES", 30_000)
    refused(path, "past the limit of 30,000")
    with pytest.raises(FileError, match="past the limit"):
        net.save(path)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("a", {"op": "print"}, "needs the op 'print'"),
        ("a", {"attrs": {"alpha": "1 + 1"}}, "cannot have the attribute alpha"),
        ("a", {"attrs": {"beta": 1}}, "cannot have the attribute beta"),
        ("a", {"inputs": [99]}, "does not come before"),
        ("a", {"inputs": [-1]}, "does not come before"),
        ("a", {"inputs": []}, "missing"),
        ("a", {"dtype": "int32"}, "declared as int32"),
        ("a", {"shape": [None, 5]}, "declared as"),
        ("a", {"value": 1}, "not a variable"),
        ("x", {"shape": [None, 3]}, "cannot multiply"),
        ("x", {"dtype": "int32"}, "cannot mix"),
        ("x", {"shape": [10**12, 2]}, "past the limit"),
        ("W", {"value": [1, 2, 3]}, "shape"),
        ("wide", {"shape": None, "attrs": {"shape": {"$tuple": [10**12, 1]}}}, "past the limit"),
    ],
)
def test_nodes_pass_their_ops_own_checks(path, name, change, words):
    W = tf.var([[1.0], [2.0]], name="W")
    tf.leaky_relu(tf.placeholder(tf.float32, [None, 2], "x") @ W, name="a")
    tf.broadcast_to(tf.constant(1.0), [2, 2], name="wide")
    tf.save(path, tf.Session())
    edit(path, lambda header: next(n for n in header["content"]["nodes"] if n["name"] == name).update(change))
    refused(path, words)


def test_loading_calls_no_forward(path):
    calls = []

    @tf.op()
    def noted(x):
        calls.append(x)
        return x

    tf.var(noted(1.0), name="v")
    tf.save(path, tf.Session())
    session = tf.load(path)
    assert not calls
    assert session.run("v") == 1


def test_names_stay_text_in_generated_source(path):
    name = "x'''\"\"\"\nraise SystemExit\r#\\"
    with tf.name_scope(name):
        x = tf.placeholder(tf.float32, [name, 2], name)
        out = tf.reshape(tf.tanh(x * tf.var(0.0, name=name)) + 1, tf.shape(x), name=name)
    tf.save(path, tf.Session())
    session = tf.Session(tf.load(path).graph, tier="numpy")
    for _ in range(3):
        assert session.run(out.name, {x.name: [[1, 2]]}).tolist() == [[1, 1]]
    assert session.last_tier == "numpy"


def test_a_full_disk_leaves_the_earlier_file_whole(path, monkeypatch):
    tf.Network([2, 1]).save(path)
    earlier = path.read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileAccessError, match=r"No space left.*work\.npz"):
        tf.Network([3, 1]).save(path)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")
def test_a_kill_in_mid_write_leaves_the_earlier_file_whole(path):
    tf.Network([2, 1]).save(path)
    program = (
        "import resource, signal, sys, tfmini as tf; net = tf.Network([200, 200]); net.save(sys.argv[1] + '.warm');"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); net.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGXFSZ
    assert tf.load(path).sizes == [2, 1]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_links_and_permissions(path):
    tf.Network([2, 1]).save(path)
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    tf.Network([3, 1]).save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, tf.load(path).sizes) == (True, 0o600, [3, 1])
    for place in (path.parent, path.parent / "absent" / "net.npz"):
        with pytest.raises(FileAccessError, match=place.name):
            tf.Network([2, 1]).save(place)
