"""Runs a command, and meanwhile lends the Linux compiler to its processes under Wine.

usage: serve.py COMPILER COMMAND...

SORREL_TEST_RELAY tells them a port on the loopback interface, and a secret. Each connection that
starts with the secret becomes the standard input of a new compiler, as the driver's socket does.
"""

import os
import secrets
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading


def main() -> int:
    compiler, *command = sys.argv[1:]
    secret = secrets.token_hex(16)
    cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    class Lender(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            heard = self.request.recv(len(secret), socket.MSG_WAITALL)
            if secrets.compare_digest(heard, secret.encode()):
                self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                variables = os.environ | {"SORREL_CACHE_DIR": cache.name}
                subprocess.run([compiler], stdin=self.request, env=variables, check=False)

    with cache, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Lender) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        relay = {"SORREL_TEST_RELAY": f"{server.server_address[1]} {secret}"}
        return subprocess.run(command, env=os.environ | relay, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
