"""The real clients that `make editors` installs, each set up to talk to nothing but a mock model.

A client's methods `dibs`, `write` and `shell` give the tool calls that its model would make.
"""

import json
import shlex
import subprocess
from pathlib import Path

import tomlkit

from tests.agent.machine import DIBS
from tests.editors.apis import anthropic, google, openai
from tests.editors.conversation import PATIENCE, Conversation
from tests.editors.model import MockModel, ToolCall

PACKAGES = Path(__file__).parent / "npm/node_modules"
PROMPT = "Build the web shop."


class Client:
    def __init__(self, machine):
        self.machine = machine
        self.model = MockModel(self.api)
        self.conversations = []
        self.set_up()

    def connect(self):
        """Run `dibs connect`, and do what it asks of the user."""
        self.machine.dibs("connect", self.name)

    def start(self, *wrapper):
        """Run the client unattended, under a command such as `dibs run --` if one is given."""
        return self._converse([*wrapper, *self.command()])

    def install(self):
        """Put it on the machine's PATH, for `dibs run --with`."""
        script = self.machine.folder / "bin" / self.name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, self.program))} "$@"\n')
        script.chmod(0o755)

    def start_with(self, *options):
        return self._converse([*DIBS, "run", "--with", self.name, *options])

    def dibs(self, tool, **arguments):
        return ToolCall(self.tool_prefix + tool, arguments)

    def dibs_tools(self, conversation):
        """The names of the Dibs tools that the model has."""
        names = self._tools(conversation)
        prefix = self.tool_prefix
        return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    def close(self):
        for conversation in self.conversations:
            conversation.close()
        self.model.close()

    def _converse(self, command):
        conversation = Conversation(self.model, command, self.machine)
        self.conversations.append(conversation)
        conversation.opening = conversation.listen()
        return conversation

    def _tools(self, conversation):
        return self.api.tools(conversation.request)

    def _save(self, name, text):
        path = self.machine.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


class ClaudeCode(Client):
    name, api, tool_prefix = "claude", anthropic, "mcp__dibs__"
    program = ("node", PACKAGES / "@anthropic-ai/claude-code/cli-wrapper.cjs")

    def set_up(self):
        self.machine.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def command(self):
        allowed = ["--allowedTools", "mcp__dibs,Bash,Write,EnterWorktree"]
        options = ["--mcp-config", ".mcp.json", *allowed]
        return [*self.program, "-p", PROMPT, *options]

    def write(self, path):
        return ToolCall("Write", {"file_path": str(path), "content": "pass\n"})

    def shell(self, command):
        return ToolCall("Bash", {"command": command})

    def _tools(self, conversation):
        """It tells the model of MCP tools by name, in the opening message."""
        return conversation.opening.split()


class Codex(Client):
    name, api, tool_prefix = "codex", openai, "mcp__dibs__"
    program = (PACKAGES / ".bin/codex",)

    def set_up(self):
        provider = {"name": "Mock", "base_url": f"{self.model.url}/v1", "wire_api": "responses"}
        provider |= {"request_max_retries": 0, "stream_max_retries": 0}
        self.settings = {
            "model": "gpt-6.1-sol",
            "model_provider": "mock",
            "check_for_update_on_startup": False,
            "model_providers": {"mock": provider},
            "sandbox_workspace_write": {"exclude_slash_tmp": True},  # This machine is in /tmp.
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False, "apps": False},
        }
        self._save_settings()

    def connect(self):
        super().connect()
        self.trust_project()
        self.trust_hooks()

    def trust_project(self):
        self.settings["projects"] = {str(self.machine.repo): {"trust_level": "trusted"}}
        self._save_settings()

    def trust_hooks(self):
        """Store what `/hooks` does: each hook's key and hash, as Codex itself gives them."""
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}
        self.settings["hooks"] = {"state": state}
        self._save_settings()

    def _hooks(self):
        caller = {"name": "test", "version": "1"}
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": caller}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.machine.repo)]}},
        ]
        with subprocess.Popen(
            [*self.program, "app-server"],
            cwd=self.machine.repo,
            env=self.machine.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
            server.communicate()
        return reply["result"]["data"][0]["hooks"]

    def command(self):
        allowed = ["-c", 'mcp_servers.dibs.default_tools_approval_mode="approve"']
        # Its own sandbox needs kernel features that many containers lack.
        return [*self.program, "exec", "--sandbox", "danger-full-access", *allowed, PROMPT]

    def dibs(self, tool, **arguments):
        return self._script(self.tool_prefix + tool, arguments)

    def write(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+pass\n*** End Patch"
        return self._script("apply_patch", patch)

    def shell(self, command):
        return self._script("exec_command", {"cmd": command, "login": False})

    def _script(self, tool, arguments):
        # Or a script that is slow is left running, and the model is asked what to do meanwhile.
        patience = json.dumps({"yield_time_ms": PATIENCE * 1000})
        call = f"await tools.{tool}({json.dumps(arguments)})"
        return ToolCall("exec", f"// @exec: {patience}\ntext({call})")

    def _tools(self, conversation):
        return conversation.step(ToolCall("exec", "ALL_TOOLS.forEach(t => text(t.name))")).split()

    def _save_settings(self):
        self._save(".codex/config.toml", tomlkit.dumps(self.settings))


class GeminiCli(Client):
    name, api, tool_prefix = "gemini", google, "mcp_dibs_"
    program = (PACKAGES / ".bin/gemini",)

    def set_up(self):
        self.machine.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro", "disableLoopDetection": True},
        }
        settings["general"]["maxAttempts"] = 1
        self._save(".gemini/settings.json", json.dumps(settings))
        trusted = {str(self.machine.repo): "TRUST_FOLDER"}
        self._save(".gemini/trustedFolders.json", json.dumps(trusted))

    def command(self):
        return [*self.program, "--approval-mode", "yolo", "-p", PROMPT]

    def dibs(self, tool, **arguments):
        """The client adds this argument to every tool, and models pass it."""
        return super().dibs(tool, **arguments, wait_for_previous=True)

    def write(self, path):
        return ToolCall("write_file", {"file_path": str(path), "content": "pass\n"})

    def shell(self, command):
        return ToolCall("run_shell_command", {"command": command})


CLIENTS = {client.name: client for client in (ClaudeCode, Codex, GeminiCli)}
