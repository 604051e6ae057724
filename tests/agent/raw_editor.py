"""It imports no Django, so that a benchmark can use it too."""

import json


class RawEditor:
    """Speaks to `dibs mcp` line by line, so that it can cancel a call or kill the process."""

    def __init__(self, machine, *options, env=None):
        self.process = machine.spawn("mcp", *options, env=env)
        client = {"name": "cursor-vscode", "version": "1"}
        self.send("initialize", 0, protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.process.stdout.readline()
        self.send("notifications/initialized")

    def send(self, method, number=None, **parameters):
        message = {"jsonrpc": "2.0", "method": method, "params": parameters}
        message |= {} if number is None else {"id": number}
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def call(self, name, **arguments):
        self.send("tools/call", 1, name=name, arguments=arguments)
        return self.reply()["result"]["structuredContent"]

    def reply(self):
        return json.loads(self.process.stdout.readline())
