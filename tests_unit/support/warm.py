"""Workers that are forked from a process which has imported torch already. That is most of a tiny model's run.

A test module takes them by importing `warm_workers`. A test that writes its own sitecustomize.py gets real ones.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from functools import cache
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def warm_workers(request):
    if "suite" in request.fixturenames:
        warmed(request.getfixturevalue("suite"))


def warmed(suite):
    suite.environment["WARM_WORKERS"] = _server()
    suite.environment["PYTHONPATH"] += f"{os.pathsep}{Path(__file__).with_name('warm_site')}"
    return suite


@cache
def _server():
    folder = tempfile.TemporaryDirectory()  # a socket's path must be short
    environment = os.environ | {"HF_HOME": folder.name, "HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}
    with socket.create_server(address := f"{folder.name}/socket", family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-P", __file__, str(listener.fileno())]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=environment)
    atexit.register(lambda: (server.communicate(), folder.cleanup()))
    return address


def _serve(listener):
    """Until its parent closes its stdin."""
    from listcount.engine import engine, load  # noqa: F401
    from listcount.execution import worker

    importlib.import_module("transformers.models.llama.modeling_llama")
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            message, streams, *_ = socket.recv_fds(client, 2**20, 3)
            if not os.fork():
                _work(client, streams, *json.loads(message), worker.main)
            for stream in streams:
                os.close(stream)
    os._exit(0)


def _work(client, streams, environment, folder, main):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    threading.Thread(target=lambda: (client.recv(1), os._exit(1)), daemon=True).start()  # it dies with its client
    try:
        main()
    except BaseException:
        traceback.print_exc()
        client.send(b"1")
    os._exit(1)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
