"""serve.py VERSION SUITE...: answers runner's requests, one JSON object a line.

It imports the package once, prints its port, and forks for each connection. The parent
never opens a case, so nothing that one case does can reach another.
"""

import gc
import json
import socketserver
import sys
import traceback
from typing import Any

from describe import describe
from package import Json, get_suite
from world import Case


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    case: Case

    def handle(self) -> None:
        for line in self.rfile:
            try:
                ((name, arguments),) = json.loads(line).items()
                reply = {"done": self.answer(name, arguments)}
            except Exception as error:  # noqa: BLE001
                reply = {"failed": traceback.format_exception_only(error)[-1].strip()}
            self.wfile.write(json.dumps(reply).encode() + b"\n")

    def answer(self, name: str, arguments: Json) -> Any:
        match name:
            case "describe":
                return describe(VERSION, **arguments)
            case "open":
                self.case = Case(VERSION, **arguments)
                return self.case.tools()
            case "reference":
                return self.case.reference()
            case "call":
                return self.case.world.call(**arguments)
            case "check":
                return self.case.check(**arguments)
            case "would_succeed":
                return self.case.would_succeed(**arguments)
        raise ValueError(f"there is no request `{name}`")


class Server(socketserver.ForkingTCPServer):
    # runner decides how many cases are open at once.
    max_children = request_queue_size = 1024


VERSION, *SUITES = sys.argv[1:]
for suite in SUITES:
    # The package keeps the text of a suite's files once it has read them.
    get_suite(VERSION, suite).load_and_inject_default_environment({})
# Otherwise each child's collector would copy all of the parent's memory.
gc.freeze()
with Server(("127.0.0.1", 0), Connection) as server:
    print(server.server_address[1], flush=True)
    sys.stdout = sys.stderr
    server.serve_forever()
