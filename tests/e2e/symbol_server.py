"""usage: symbol_server.py STORE [CERTIFICATE]

A symbol server on loopback. A URL's first folder says how it behaves for the files that the store has. It writes its
port to the file `port`, and a line for each request to `requests`. It also answers as a proxy, for its own files.
"""

import base64
import http.server
import os
import ssl
import sys
import time
import urllib.parse
from pathlib import Path

STORE = Path(sys.argv[1])
CREDENTIALS = "Basic " + base64.b64encode(b"ann:hunter2").decode()


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        with open("requests", "a") as log:
            print(self.path, self.headers.get("SymbolChecksum", "-"), file=log)
        url = urllib.parse.urlsplit(self.path)
        _, manner, key = urllib.parse.unquote(url.path).split("/", 2)
        if manner == "down":
            return self.answer(503)
        if manner == "private" and (self.headers["Authorization"] != CREDENTIALS or url.query != "sig=s3cret"):
            return self.answer(401)
        if manner == "empty" or not (STORE / key).is_file():
            return self.answer(403 if manner == "bucket" else 404)
        file = (STORE / key).read_bytes()
        half = file[: len(file) // 2]
        if manner in ("plain", "private", "bucket") or (manner == "nuget" and self.headers["SymbolChecksum"]):
            self.answer(200, file, Content_Length=len(file))
        elif manner == "nuget":
            self.answer(403)
        elif manner in ("moved", "circle"):
            self.answer(302, b"Elsewhere", Location=f"/{'plain' if manner == 'moved' else manner}/{key}")
        elif manner == "local":
            self.answer(302, Location=(STORE / key).resolve().as_uri())
        elif manner == "failing":
            self.answer(500)
        elif manner == "page":
            self.answer(200, b"<html>Please sign in</html>")
        elif manner == "other":
            self.answer(200, Path(sys.executable).read_bytes())
        elif manner == "half":
            self.answer(200, half)
        elif manner == "cut":
            self.answer(200, half, Content_Length=len(file))
        elif manner == "huge":
            self.answer(200, file, Content_Length=1 << 40)
        elif manner == "endless":
            self.answer(200, file)
            while True:
                self.wfile.write(bytes(1 << 16))
        elif manner == "slow":
            self.answer(200, half, Content_Length=len(file))
            Path("is-slow").touch()
            for byte in file[len(half) :]:
                time.sleep(0.1)
                self.wfile.write(bytes([byte]))


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.handle_error = lambda *_: None  # Clients hang up on purpose.
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
Path("port.new").write_text(str(server.server_port))
os.rename("port.new", "port")
server.serve_forever()
