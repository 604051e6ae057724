"""The coding clients that `--with` can name."""

from dibs.runner.programs.claude import ClaudeCode
from dibs.runner.programs.codex import Codex
from dibs.runner.programs.coding_client import CodingClient
from dibs.runner.programs.gemini import GeminiCli

CLIENTS: dict[str, type[CodingClient]] = {
    "claude": ClaudeCode,
    "codex": Codex,
    "gemini": GeminiCli,
}
