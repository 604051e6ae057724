"""The names that columns go by. Within a list, an earlier name wins over a later one."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .json_stream import dig, list_of, text_of
from .text import fold

# The cells of a row by field. Jira repeats a column to give a field several values.
Row = dict[str, list[str]]

_WORK = {"priority", "status", "assignee", "due_at", "labels", "steps", "expected", "automation"}
_fold_name = lru_cache(maxsize=512)(fold)


class Columns:
    def __init__(self, **fields: str) -> None:
        self._known = {
            fold(name): (field, rank)
            for field, names in fields.items()
            for rank, name in enumerate(names.split(","))
        }

    def locate(self, names: Iterable[str]) -> dict[str, list[int]]:
        """Where each known field is among these column names."""
        best: dict[str, tuple[int, list[int]]] = {}
        for place, name in enumerate(names):
            folded = "number" if name.strip() == "#" else _fold_name(name[:200])
            if known := self._known.get(folded):
                field, rank = known
                if field not in best or rank < best[field][0]:
                    best[field] = (rank, [place])
                elif rank == best[field][0]:
                    best[field][1].append(place)
        # Any table may have a "name". It is a title only beside other signs of work.
        if (
            "title" in best
            and best["title"][0] == self._known["name"][1]
            and not _WORK & best.keys()
        ):
            del best["title"]
        return {field: places for field, (_, places) in best.items()}

    def row_from(self, item: dict[str, Any]) -> Row:
        """A flat JSON object as a row. A list ends with an empty cell, like a repeated column."""
        values = list(item.values())
        return {field: _cells(values[places[0]]) for field, places in self.locate(item).items()}


def _cells(value: Any) -> list[str]:
    if isinstance(value, list):
        return [*(text_of(dig(part, "name") or part) for part in list_of(value)), ""]
    return [text_of(dig(value, "name") or value)]


JIRA_KEY = (
    "issue key, work item key, vorgangsschlüssel, clé de ticket, clé du ticket, clé de la demande,"
    "clave de incidencia, chave da item, chave do item, chave do problema, chiave ticket,"
    "ключ проблемы, ключ задачи, 課題キー, 问题关键字, 事务密钥"
)
_PRIORITY = (
    "priority, prio, priorität, priorité, prioridad, prioridade, priorità, prioriteit, приоритет,"
    "優先度, 优先级, severity"
)
_STATUS = "status, state, état, statut, estado, stato, статус, ステータス, 状态"
_TITLE = (
    "summary, titel, zusammenfassung, titre, résumé, título, resumen, resumo, titolo, riepilogo,"
    "samenvatting, тема, 要約, 概要, 标题"
)
_CREATED = (
    "created at, created, created at (utc), created on, created date, date created, createdat,"
    "opened, erstellt, création, créé, creada, creado, criado, creati, создано, 作成日, 创建日期"
)
_UPDATED = (
    "updated at, updated, updated at (utc), updated on, last updated, updatedat, last modified,"
    "modified, changed date, aktualisiert, mise à jour, actualizada, actualizado, atualizado,"
    "atualizado(a), aggiornato, обновлено, 更新日, 已更新"
)

ISSUE_COLUMNS = Columns(
    title=f"title, {_TITLE}, issue title, subject, task name, task, name, issue, bug, story",
    key=f"ref, {JIRA_KEY}, key, id, issue id, task id, ticket id, bug id, iid, number, no",
    url="source url, url, web url, link, issue url",
    description="description, body, details, beschreibung, descripción, descrição, descrizione,"
    "beschrijving, описание, 説明, 描述, notes",
    kind="kind, issue type, work type, work item type, type, vorgangstyp, type de ticket,"
    "tipo de incidencia, tipo de item, tipo ticket, тип задачи, 課題タイプ, 问题类型, tracker",
    priority=_PRIORITY,
    status=_STATUS,
    status_category="status category, statuskategorie, catégorie d'état, categoría de estado,"
    "categoria do status, категория статуса",
    resolution="resolution, lösung, résolution, resolución, resolução, risoluzione, решение",
    labels="labels, label, tags, tag, stichwörter, étiquettes, etiquetas, rótulos, categorias,"
    "etichette, метки, ラベル, 标签",
    assignee="assignee, assignees, assigned to, assignee username, owner, bearbeiter,"
    "zugewiesene person, responsable, personne assignée, persona asignada, responsável,"
    "assegnatario, исполнитель, 担当者, 经办人",
    due_at="due at, due date, due, due on, deadline, fälligkeitsdatum, fällig, date d'échéance,"
    "échéance, fecha de vencimiento, data limite, data di scadenza, срок исполнения, 期限, 到期日",
    created_at=_CREATED,
    updated_at=_UPDATED,
    closed_at="closed at, closed at (utc), resolved, completed, completed at, closed, closed date,"
    "erledigt, résolu, résolue, resuelta, resolvido, risolto, дата решения, 解決日, 已解决",
    cancelled_at="canceled, cancelled",
    archived_at="archived",
    confidential="confidential",
    feature="feature",
    blocked_by="blocked by, inward issue link (blocks), lien du ticket entrant (blocks),"
    "depends on, blockers",
    repro_command="repro command",
    repro_steps="repro steps, steps to reproduce",
    repro_links="repro links",
)

CASE_COLUMNS = Columns(
    title=f"title, test case title, test case name, test name, {_TITLE}, name, test case, test,"
    "scenario, case",
    key=f"ref, {JIRA_KEY}, key, id, case id, test id, test case id, number, no",
    steps="steps, test steps, steps (step), steps actions, step, test script (plain text),"
    "procedure, action",
    description="description, objective",
    preconditions="preconditions, precondition",
    expected="expected result, expected results, steps (expected result), steps result, expected",
    priority=_PRIORITY,
    status=_STATUS,
    automation="automation, automation status, automation type, automated, test type",
    spec="spec, spec file, test file, script",
    feature="feature, section, component, module, folder, suite, area",
    identity="identity",
    created_at=_CREATED,
    updated_at=_UPDATED,
)
