"""Adds Dibs to an editor's settings in a repository, or takes it out, and touches nothing else."""

import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from dibs.client import DibsError
from dibs.connect.editors import SERVER, Editor
from dibs.connect.jsonc import Document
from dibs.connect.jsonc import Path as JsonPath

# A file's name, then the keys that lead to something in it.
Part = Sequence[str | int]

OUR_HOOK = re.compile(r"""(^|[\s/\\'"])dibs(\.exe)?['"]?\s+hook\s""")
# An entry for the HTTP endpoint is replaced whole; of any other, what its owner added is kept.
HTTP_FIELDS = {"url", "httpUrl"}


class Settings:
    """Changes are made in memory, so that a broken file stops them all before any is saved."""

    def __init__(self, root: Path, editor: Editor, owners: Iterable[Part] = ()) -> None:
        self.root = root
        self.editor = editor
        self.owners = list(owners)
        """What was there before Dibs, and so stays even if taking Dibs out leaves it empty."""
        self._saved = {name: self._read(name) for name in (editor.servers_file, editor.hooks_file)}
        self._texts = dict(self._saved)

    def server(self) -> dict[str, Any] | None:
        name, key = self.editor.servers_file, self.editor.servers_key
        if name.endswith(".toml"):
            content = _toml_values(name, self._texts[name])
        else:
            with self._json(name) as document:
                content = document.get([])
        servers = self._expect(name, key, content.get(key, {}), dict)
        return self._expect(name, SERVER, servers.get(SERVER, {}), dict) or None

    def hook_commands(self) -> dict[str, str]:
        """The command that runs Dibs's hook, for each event that has one."""
        return {str(path[1]): hook["command"] for path, _, hook in self.hook_definitions()}

    def hook_definitions(self) -> list[tuple[JsonPath, dict[str, Any], dict[str, Any]]]:
        """Each of Dibs's hooks: where it stands, its group, and the hook itself."""
        with self._json(self.editor.hooks_file) as document:
            return [(p, document.get(p[:3]), document.get(p)) for p in self._our_hooks(document)]

    def missing_header(self) -> list[str]:
        name = self.editor.servers_file
        wanted = self.editor.servers_header
        return [each for each in wanted if each not in _toml_values(name, self._texts[name])]

    def connect(self, program: list[str], agent: str | None) -> None:
        editor = self.editor
        earlier = self.server() or {}
        if not earlier and not self.hook_commands():
            self.owners = list(self._existing_parts())
        entry = editor.server_entry(program, agent)
        if not HTTP_FIELDS & earlier.keys():
            command_line = {"command": entry["command"], "args": entry["args"]}
            entry = entry | editor.updated_entry(earlier) | command_line
        if entry != earlier:
            self._set_server(entry)
        name = editor.servers_file
        for setting in self.missing_header():
            self._texts[name] = _with_first_line(self._texts[name], self._header_line(setting))

        hook = editor.hook_entry(program)
        command = hook.get("hooks", [hook])[0]["command"]
        with self._json(editor.hooks_file) as document:
            for name, value in editor.hooks_header.items():
                if document.get([name]) is None:
                    document.set([name], value)
            ours = list(self._our_hooks(document))
            for path in ours:
                document.set([*path, "command"], command)
            for event in editor.events:
                if not any(path[1] == event for path in ours):
                    document.set(["hooks", event, len(document.get(["hooks", event]) or [])], hook)

    def disconnect(self) -> None:
        if self.server() is not None:
            self._set_server(None)
        name = self.editor.servers_file
        for setting in self.editor.servers_header:
            line = re.escape(self._header_line(setting))
            self._texts[name] = re.sub(rf"{line}\r?\n", "", self._texts[name], count=1)
        name = self.editor.hooks_file
        with self._json(name) as document:
            ours = list(self._our_hooks(document))
            for path in reversed(ours):
                if len(path) > 3 and len(document.get(path[:-1])) == 1:
                    path = path[:3]  # The group held nothing else.
                self._remove(name, document, path)
            if ours and [name] not in self.owners and document.get([]) == self.editor.hooks_header:
                for key in self.editor.hooks_header:
                    document.remove([key])

    def save(self) -> list[str]:
        """Write what has changed, and return those files' names."""
        changed = [name for name, text in self._texts.items() if text != self._saved[name]]
        for name in changed:
            path, text = self.root / name, self._texts[name]
            if text.strip() in ("", "{}") and [name] not in self.owners and not path.is_symlink():
                path.unlink()
                with suppress(OSError):
                    for folder in Path(name).parents[:-1]:
                        (self.root / folder).rmdir()
            else:
                _replace(path.resolve(), text)
        return changed

    def _header_line(self, setting: str) -> str:
        """The comment tells it from the same setting made by the file's owner."""
        return f"{setting} = {self.editor.servers_header[setting]} # for dibs"

    def _existing_parts(self) -> Iterator[Part]:
        editor = self.editor
        paths = [[editor.servers_key], ["hooks"], *(["hooks", event] for event in editor.events)]
        for name in self._texts:
            if (self.root / name).exists():
                yield [name]
            if name.endswith(".json"):
                with self._json(name) as document:
                    yield from ([name, *path] for path in paths if document.get(path) is not None)

    def _remove(self, name: str, document: Document, path: JsonPath) -> None:
        """Remove a value, and the parents that were made for it."""
        document.remove(path)
        parent = path[:-1]
        if parent and document.is_blank(parent) and [name, *parent] not in self.owners:
            self._remove(name, document, parent)

    def _set_server(self, entry: dict[str, Any] | None) -> None:
        name, key = self.editor.servers_file, self.editor.servers_key
        if name.endswith(".toml"):
            self._texts[name] = _with_toml_server(name, self._texts[name], key, entry)
            return
        with self._json(name) as document:
            if entry:
                document.set([key, SERVER], entry)
            else:
                self._remove(name, document, [key, SERVER])

    def _our_hooks(self, document: Document) -> Iterator[list[str | int]]:
        name = self.editor.hooks_file
        events = self._expect(name, "hooks", document.get([]).get("hooks", {}), dict)
        for event in self.editor.events:
            for index, entry in enumerate(self._expect(name, event, events.get(event, []), list)):
                if _is_ours(entry):
                    yield ["hooks", event, index]
                elif isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
                    for inner, hook in enumerate(entry["hooks"]):
                        if _is_ours(hook):
                            yield ["hooks", event, index, "hooks", inner]

    @contextmanager
    def _json(self, name: str) -> Iterator[Document]:
        text = self._texts[name] if self._texts[name].strip() else "{}\n"
        try:
            document = Document(text)
        except (ValueError, RecursionError) as error:
            raise _broken(name, f"is not valid JSON: {error}") from None
        self._expect(name, "the whole", document.get([]), dict)
        yield document
        if document.text != text:
            self._texts[name] = document.text

    def _read(self, name: str) -> str:
        try:
            return (self.root / name).read_bytes().decode()
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise _broken(name, f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise _broken(name, "is not UTF-8 text") from None

    @staticmethod
    def _expect(name: str, part: str, value: Any, kind: type) -> Any:
        if not isinstance(value, kind):
            raise _broken(
                name, f"should have {'a list' if kind is list else 'an object'} as {part}"
            )
        return value


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(OUR_HOOK.search(str(hook.get("command"))))


def _toml_values(name: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _broken(name, f"is not valid TOML: {error}") from None


def _with_toml_server(name: str, text: str, key: str, entry: dict[str, Any] | None) -> str:
    """The first edit that changes no other value: a table's heading captures the keys below it."""
    wanted = _toml_values(name, text)
    others = {server: each for server, each in wanted.get(key, {}).items() if server != SERVER}
    wanted[key] = others | ({SERVER: entry} if entry else {})
    for edit in (_appended, _edited_in_place):
        with suppress(DibsError, TOMLKitError):
            edited = edit(text, key, entry)
            if {key: {}} | _toml_values(name, edited) == wanted:
                return edited
    raise _broken(name, f"has {key} in a form that Dibs cannot edit safely")


def _with_first_line(text: str, line: str) -> str:
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return mark + line + ("\r\n" if "\r\n" in text else "\n") + text.removeprefix(mark)


def _appended(text: str, key: str, entry: dict[str, Any] | None) -> str:
    table = ("\n" if text else "") + tomlkit.dumps({key: {SERVER: entry or {}}})
    return text + (table.replace("\n", "\r\n") if "\r\n" in text else table)


def _edited_in_place(text: str, key: str, entry: dict[str, Any] | None) -> str:
    document: Any = tomlkit.parse(text.lstrip("\ufeff"))
    if entry:
        document[key][SERVER] = entry
        return document.as_string()
    del document[key][SERVER]
    return re.sub(r"(\r?\n)\s*\Z", r"\1", document.as_string())


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.dibs")
    draft.write_bytes(text.encode())
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)


def _broken(name: str, fault: str) -> DibsError:
    return DibsError(f"{name} {fault}. Nothing was changed.")
