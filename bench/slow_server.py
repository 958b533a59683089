"""A chat server on loopback that takes 200 ms for each reply. It prints its address."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from server import Server

server = Server(lambda _: time.sleep(0.2) or "A")
print(server.url, flush=True)
server.serve_forever()
