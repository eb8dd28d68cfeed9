"""The remembered hash of a large file."""

import hashlib
import os
import time

import pytest

from listcount import hashing


def test_a_remembered_hash_never_outlives_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(hashing, "HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setattr(hashing, "LARGE", 0)
    monkeypatch.setattr(hashing, "SETTLED", 0)
    path = tmp_path / "weights"
    path.write_bytes(b"old")
    before, first = path.stat(), hashing.file_hash(path)
    with monkeypatch.context() as patch:
        patch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("read twice"))
        assert hashing.file_hash(path) == first

    time.sleep(0.05)  # a tick of the file system's clock
    path.write_bytes(b"new")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashing.file_hash(path) == hashlib.sha256(b"new").hexdigest()
