"""The names that columns go by. Within a list, an earlier name wins over a later one."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .json_values import dig, list_of, text_of
from .text import fold

# The cells of a row by field. Jira repeats a column to give a field several values.
Row = dict[str, list[str]]

STEP_FIELDS = {"steps", "step", "plain_step", "action", "script", "expected", "step_expected"}
_LISTS_OF_OBJECTS = {"comments", "assignments", "unused_features"}
_WORK = {"priority", "status", "assignee", "due_at", "labels", "automation"} | STEP_FIELDS
# Jira translates "Custom field", but not the names of those that it comes with.
_CUSTOM_FIELD = re.compile(r".+[(（](flagged|epic link)[)）]", re.I)


@lru_cache(maxsize=512)
def _plain_name(name: str) -> str:
    if custom := _CUSTOM_FIELD.fullmatch(name.strip()):
        return fold(custom[1])
    return "number" if name.strip() == "#" else fold(name)


class Columns:
    def __init__(self, **fields: str) -> None:
        self._known: dict[str, dict[str, int]] = {}
        for field, names in fields.items():
            for rank, name in enumerate(names.split(",")):
                self._known.setdefault(fold(name), {})[field] = rank

    def locate(self, names: Iterable[str]) -> dict[str, list[int]]:
        """Where each known field is among these column names."""
        best: dict[str, tuple[int, list[int]]] = {}
        for place, name in enumerate(names):
            folded = _plain_name(name[:200])
            # "% Done" is a measure, not the tick that "Done" is.
            for field, rank in () if "%" in name else self._known.get(folded, {}).items():
                if field not in best or rank < best[field][0]:
                    best[field] = (rank, [place])
                elif rank == best[field][0]:
                    best[field][1].append(place)
        # Any table may have a "name". It is a title only beside other signs of work.
        if (
            "title" in best
            and best["title"][0] == self._known["name"]["title"]
            and not _WORK & best.keys()
        ):
            del best["title"]
        # Testers often have no other title for a case than its description.
        if "title" not in best and "description" in best and STEP_FIELDS & best.keys():
            best["title"] = best.pop("description")
        return {field: places for field, (_, places) in best.items()}

    def row_from(self, item: dict[str, Any]) -> Row:
        """A flat JSON object as a row. A list ends with an empty cell, like a repeated column."""
        values = list(item.values())
        given = {field: values[places[0]] for field, places in self.locate(item).items()}
        for field in given.keys() & _LISTS_OF_OBJECTS:
            if isinstance(given[field], list):  # As a CSV export has them.
                given[field] = json.dumps(given[field], default=str)
        return {field: _cells(value) for field, value in given.items()}


def _cells(value: Any) -> list[str]:
    if isinstance(value, list):
        return [*(text_of(dig(part, "name") or part) for part in list_of(value)), ""]
    return [text_of(dig(value, "name") or value)]


JIRA_KEY = (
    "issue key, work item key, vorgangsschlüssel, clé de ticket, clé du ticket, clé de la demande,"
    "clave de incidencia, chave da item, chave do item, chave do problema, chiave ticket,"
    "ключ проблемы, ключ задачи, 課題キー, 问题关键字, 事务密钥, 이슈 키, klucz zgłoszenia"
)
_PRIORITY = (
    "priority, prio, priorität, priorité, prioridad, prioridade, priorità, prioriteit, приоритет,"
    "優先度, 优先级, 우선순위, 우선 순위, priorytet, priority level, severity"
)
_STATUS = "status, state, état, statut, estado, stato, статус, ステータス, 状态, 상태"
_TITLE = (
    "summary, titel, zusammenfassung, titre, résumé, título, resumen, resumo, titolo, riepilogo,"
    "samenvatting, тема, 要約, 概要, 标题, 요약, podsumowanie, tytuł, название, заголовок"
)
_CREATED = (
    "created at, created, created at (utc), created on, created date, date created, createdat,"
    "opened, erstellt, création, créé, creada, creado, criado, creati, создано, 作成日, 创建日期,"
    "만듦, utworzono, created time, date reported, reported on"
)
_UPDATED = (
    "updated at, updated, updated at (utc), updated on, last updated, updatedat, last modified,"
    "modified, changed date, aktualisiert, mise à jour, actualizada, actualizado, atualizado,"
    "atualizado(a), aggiornato, обновлено, 更新日, 已更新, zaktualizowano, 업데이트"
)

ISSUE_COLUMNS = Columns(
    title=f"title, {_TITLE}, issue title, bug title, defect title, task title, story title,"
    "ticket title, issue summary, bug summary, defect summary, short description, subject,"
    "task name, issue name, bug name, card name, task, name, issue, bug, story, user story",
    key=f"ref, {JIRA_KEY}, key, id, issue id, task id, ticket id, bug id, defect id,"
    "story id, card id, iid, issue number, number, no",
    fixed_id="issue id, work item id, vorgangs-id, id de ticket, id de la incidencia, uuid",
    url="source url, url, web url, link, issue url, html url, card url",
    description="description, body, details, beschreibung, descripción, descrição, descrizione,"
    "beschrijving, описание, 説明, 描述, 설명, opis, issue description, bug description,"
    "defect description, task description, card description, notes",
    kind="kind, issue type, work type, work item type, type, vorgangstyp, type de ticket,"
    "tipo de incidencia, tipo de item, tipo ticket, тип задачи, 課題タイプ, 问题类型, 이슈 유형,"
    "typ zgłoszenia, tracker",
    priority=_PRIORITY,
    status=_STATUS,
    status_category="status category, statuskategorie, catégorie d'état, categoría de estado,"
    "categoria do status, категория статуса, kategoria statusu, 상태 범주",
    resolution="resolution, lösung, résolution, resolución, resolução, risoluzione, решение,"
    "rozwiązanie, 해결",
    labels="labels, label, tags, tag, stichwörter, étiquettes, etiquetas, rótulos, categorias,"
    "etichette, метки, ラベル, 标签, 레이블, etykiety",
    assignee="assignee, assignees, assigned to, assignee username, owner, bearbeiter,"
    "zugewiesene person, responsable, personne assignée, persona asignada, responsável,"
    "assegnatario, исполнитель, 担当者, 经办人, 담당자, osoba przypisana",
    due_at="due at, due date, due, due on, deadline, fälligkeitsdatum, fällig, date d'échéance,"
    "échéance, fecha de vencimiento, data limite, data di scadenza, срок исполнения, 期限, 到期日,"
    "기한, termin",
    created_at=_CREATED,
    updated_at=_UPDATED,
    closed_at="closed at, closed at (utc), resolved, completed, completed at, closed, closed date,"
    "erledigt, résolu, résolue, resuelta, resolvido, risolto, дата решения, 解決日, 已解决, 해결됨,"
    "done, is done, finished, complete, date completed, completed on, completed date",
    cancelled_at="canceled, cancelled",
    archived_at="archived",
    confidential="confidential",
    security_level="security level",
    feature="feature",
    blocked_by="blocked by, inward issue link (blocks), lien du ticket entrant (blocks),"
    "eingehende vorgangsverknüpfung (blocks), inward issue link (blocker),"
    "enlace a la incidencia interna (blocks),"
    "내부 이슈 링크(blocks), blocked by (dependencies), depends on, blockers",
    parent="parent key, clave principal, parent issue, parent, parent id, parent task, parent item",
    epic="epic link",
    duplicate_of="duplicate of, outward issue link (duplicate)",
    discovered_from="discovered from",
    on_hold="on hold, on hold reason, hold reason",
    on_hold_until="on hold until, deferred until, defer until",
    holds_children="holds children",
    flagged="flagged",
    blocked="blocked, is blocked, custom field (blocked)",
    started_at="started",
    repro_command="repro command",
    repro_steps="repro steps, steps to reproduce",
    repro_links="repro links",
    source_id="source id",
    place_in_chain="place in chain",
    branch="branch",
    commit="commit",
    merge_default_branch="merge default branch",
    merged_commit="merged commit",
    merged_at="merged at",
    approved_at="approved at",
    feature_description="feature description",
    unused_features="unused features",
    comments="comments, comment, kommentar, commentaire, comentario, commento, комментарий,"
    "コメント, 评论, 댓글, komentarz, remarks",
    # Jira Cloud signs a comment with an account's id, to which these pairs may give a name.
    assignee_id="assignee id",
    reporter="reporter",
    reporter_id="reporter id",
    watchers="watchers",
    watchers_id="watchers id",
)

CASE_COLUMNS = Columns(
    title="title, test case title, test case name, test title, test name, case title, case name,"
    f"{_TITLE}, test summary, test case summary, name, test case, testcase, test, scenario,"
    "test scenario, case",
    key=f"ref, {JIRA_KEY}, key, id, v2.id, case id, test id, test case id, testcase id, testcaseid,"
    "tc id, tcid, issue id, test case no, number, no",
    # All of a case's steps, or only the one that is in this row.
    steps="steps, test steps, test case steps, steps actions, steps to execute, steps to reproduce,"
    "test script (plain text), procedure, test procedure",
    step="steps (step), test script (step-by-step) - step, step action, step description,"
    "step details, test step description",
    action="action",
    # Some write the step itself under these, and others its number.
    plain_step="test step, step",
    step_number="step no, step number, step num",
    script="test script (bdd), gherkin definition, gherkin",
    data="test data, test script (step-by-step) - test data, step data, steps data, data",
    description="description, test case description, test description, objective",
    mission="mission",
    goals="goals",
    preconditions="preconditions, precondition, pre-conditions, pre-condition, prerequisites,"
    "pre-requisites, prerequisite",
    expected="expected result, expected results, steps result, expected outcome, expected output,"
    "expected behavior, expected behaviour, expected",
    step_expected="steps (expected result), test script (step-by-step) - expected result,"
    "step expected",
    result="result",
    step_notes="steps (additional info)",
    postconditions="postconditions, postcondition, post-conditions, post-condition",
    priority=f"test priority, {_PRIORITY}",
    status=_STATUS,
    automation="automation, automation status, automation type, automated, test type",
    spec="spec, spec file, test file, script",
    feature="feature, section, folder, component, module, suite, area",
    identity="identity",
    reverify_cause="reverify cause",
    assignments="assignments",
    comments="comments",
    feature_description="feature description",
    unused_features="unused features",
    created_at=_CREATED,
    updated_at=_UPDATED,
)
