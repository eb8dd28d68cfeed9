"""Hands a worker's job to the server of warm.py, and ends as that job does."""

import json
import os
import socket
import sys

if sys.orig_argv[-1] == "listcount.execution.worker":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["WARM_WORKERS"])
        socket.send_fds(server, [json.dumps([dict(os.environ), os.getcwd()]).encode()], [0, 1, 2])  # noqa: PTH109
        os._exit(len(server.recv(1)))
