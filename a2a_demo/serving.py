"""Serving on loopback: free ports, and a small HTTP server for the stand-in and the tap."""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import Thread

Headers = dict[str, str]
Reply = tuple[int, Headers, bytes]
Responder = Callable[[str, Headers, bytes], Reply]
JSON = {"content-type": "application/json"}


class Server(ThreadingHTTPServer):
    request_queue_size = 1024  # the default of 5 drops calls that arrive together
    allow_reuse_address = os.name != "nt"  # there it would let us bind a port that is in use

    def server_bind(self) -> None:
        """`HTTPServer` also looks up this machine's name, which can take half a minute on macOS."""
        TCPServer.server_bind(self)
        self.server_port = self.server_address[1]


def make_server(respond: Responder, port: int = 0) -> Server:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            received = {name.lower(): value for name, value in self.headers.items()}
            status, headers, content = respond(self.path, received, body)
            headers = headers | {"content-length": str(len(content))}
            with suppress(ConnectionError):  # the caller gave up
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, format: str, *args: object) -> None:
            pass

    return Server(("127.0.0.1", port), Handler)


def serve_in_background(respond: Responder) -> str:
    """Serve on a free port until this process ends, and give the address."""
    server = make_server(respond)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def free_port() -> int:
    """A port for a server that starts soon. Linux gives it to nobody else for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        if sys.platform == "linux":  # there, the side that closes first keeps its port reserved
            with socket.create_connection(listener.getsockname()):
                connection, _ = listener.accept()
                connection.close()
        return int(listener.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
