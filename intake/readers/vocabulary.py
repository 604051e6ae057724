"""Other tools' words for priority, status and kind, in Dibs' terms."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .text import fold


def words(**meanings: str) -> dict[str, str]:
    """A look-up from each comma-separated word, folded, to the keyword that lists it."""
    return {fold(word): meaning for meaning, text in meanings.items() for word in text.split(",")}


_PRIORITIES = words(
    critical="critical, highest, blocker, urgent, very high, showstopper, immediate, emergency, 0,"
    "critical urgent, release blocker, crit, höchste, sehr hoch, kritisch, la plus élevée,"
    "critique, bloquant, bloquante, urgente, más alta, muy alta, crítica, crítico, bloqueante,"
    "mais alta, altíssima, наивысший, критический, блокер, 最高",
    high="high, major, important, important soon, must, must have, must test, 1, hoch, schwer,"
    "élevée, haute, majeur, majeure, alta, alto, mayor, hoog, высокий, 高",
    medium="medium, normal, moderate, med, mid, important longterm, should, should have, 2,"
    "test if time, mittel, moyenne, moyen, normale, media, medio, gemiddeld, средний, 中",
    low="low, lowest, minor, trivial, very low, backlog, nice to have, could, could have, 3, 4, 5,"
    "don't test, won't have,"
    "awaiting more evidence, niedrig, niedrigste, gering, basse, faible, la plus basse, mineur,"
    "mineure, baja, muy baja, más baja, menor, baixa, mais baixa, bassa, laag, низкий, 低, 最低",
)
_NO_PRIORITY = words(none=", no priority, none, unset, n/a, undefined, unprioritized, not set")
_RANK = ["critical", "high", "medium", "low"]
_SCALE = re.compile(r"\b(?:(priority|prio|pri|p)|severity|sev|s)(?:\b|(?=\d))")
# Alone, "major" and "minor" are labels for versions and "backlog" is one for status.
_PLAIN_LABELS = {"critical", "urgent", "blocker", "release blocker", "high", "medium", "low"}

STATUSES = words(
    open="open, opened, reopened, new, to do, todo, backlog, triage, ready, planned, unstarted,"
    "started, not started, in progress, doing, wip, active, blocked, deferred, on hold, pending,"
    "waiting, selected for development, pinned, hooked, draft, offen, neu, zu erledigen, aufgaben,"
    "in arbeit, à faire, ouvert, ouverte, nouveau, en cours, abierta, abierto, por hacer,"
    "tareas por hacer, en curso, en progreso, aberto, a fazer, itens pendentes, em andamento,"
    "da completare, in corso, к выполнению, открыт, в работе, 未着手, 進行中, 待办,"
    "tarefas pendentes, wird ausgeführt, do zrobienia, w toku, 해야 할 일, 진행 중, assigned",
    in_review="in review, review, code review, peer review, under review, ready for review,"
    "needs review, awaiting review, waiting for review,"
    "in qa, qa, ready for qa, testing, in testing, en revue, en revisión, em revisão,"
    "em análise, revue en cours, wird überprüft, patch available",
    done="done, closed, resolved, complete, completed, fixed, finished, shipped, released, merged,"
    "deployed, verified, fertig, erledigt, geschlossen, terminé, terminée, terminé(e), fini, fermé,"
    "fermée, résolu, résolue, finalizada, finalizado, listo, hecho, cerrada, cerrado, resuelta,"
    "resuelto, concluído, itens concluídos, fechado, resolvido, completato, chiuso, gereed, готово,"
    "выполнено, закрыт, 完了, 完成, 已完成, 완료, 해결됨, gotowe",
    cancelled="cancelled, canceled, won't do, won't fix, wontfix, wont fix, wont do, not planned,"
    "duplicate, removed, rejected, declined, invalid, obsolete, abandoned, dropped, archived,"
    "not a bug, cannot reproduce, not a problem, works as designed, abgebrochen, abgelehnt,"
    "duplikat, annulé, annulée, doublon, cancelada, cancelado, duplicada, duplicado, отменено,"
    "can't reproduce, wird nicht erledigt, wird nicht behoben, will not fix, superseded",
)
ON_HOLD = words(
    parked="deferred, postponed, paused, parked, suspended, shelved, frozen, icebox, on ice, later,"
    "someday, someday maybe, hold, onhold, waiting, stuck, stalled, impeded, impediment,"
    "needs info, need info, needinfo, needs information, needs more info, needs more information,"
    "more info needed, more information needed, info needed, blockiert, zurückgestellt, wartend,"
    "pausiert, bloqué, bloquée, en attente, en pause, bloqueado, bloqueada, en espera, pausado,"
    "em espera, impedido, bloccato, in attesa, заблокировано, отложено, 保留, 보류",
    in_hand="in progress, inprogress, started, doing, wip, work in progress, working on it,"
    "ongoing, in development, in dev, hooked, pinned, claimed, in arbeit, in bearbeitung,"
    "wird ausgeführt, en cours, en curso, en progreso, em andamento, em progresso, in corso,"
    "в работе, 進行中, en desarrollo, em desenvolvimento, 进行中, w toku, 진행 중",
)
KINDS = words(
    bug="bug, defect, incident, regression, problem, crash, fehler, bogue, anomalie, error, erro,"
    "ошибка, баг, バグ, 缺陷, 버그, błąd",
    story="story, user story, feature, feature request, new feature, enhancement, improvement,"
    "epic, feat, récit, historia, história, storia, épica, история, ストーリー, 故事,"
    "스토리, 에픽, historyjka, product backlog item, requirement, initiative,"
    "funktion, fonctionnalité, wish",
    chore="chore, task, sub-task, subtask, spike, docs, documentation, refactor, refactoring,"
    "maintenance, tech debt, cleanup, dependencies, aufgabe, unteraufgabe, tâche, sous-tâche,"
    "tarea, subtarea, tarefa, subtarefa, attività, taak, задача, подзадача, タスク, 任务,"
    "작업, 하위 작업, zadanie, podzadanie, test, decision, research, question, support",
)
_KIND_PREFIX = re.compile(r"^(?:type|kind|category|issue|t|c) ")


@lru_cache(maxsize=1024)
def priority(word: str) -> str | None:
    """A priority column's value: "" if it says there is none, None if it is not understood."""
    folded = fold(re.sub(r"\.0$", "", word))
    return "" if folded in _NO_PRIORITY else _level(_SCALE.sub("", folded).strip())


@lru_cache(maxsize=1024)
def kind(word: str) -> str | None:
    """A type column's value. Teams add words of their own: "Production Bug", "Design Task"."""
    folded = fold(word)
    return KINDS.get(folded) or kind_from_labels(folded.split())


def priority_from_labels(labels: Iterable[str]) -> str:
    """The highest that the labels give. A priority label outranks a severity label."""
    found = [ranked for label in labels if (ranked := _label_priority(label))]
    return _RANK[min(found)[1]] if found else ""


def kind_from_labels(labels: Iterable[str]) -> str | None:
    kinds = set(map(_label_kind, labels))
    return next((kind for kind in ("bug", "story", "chore") if kind in kinds), None)


def _level(folded: str) -> str | None:
    """In "2 - High" and "P1 Urgent" the word decides: teams number their levels differently."""
    named = re.sub(r"\b\d\b", "", folded).strip()
    return _PRIORITIES.get(named) or _PRIORITIES.get(folded.partition(" ")[0])


@lru_cache(maxsize=1024)
def _label_priority(label: str) -> tuple[bool, int] | None:
    folded = fold(re.sub(r"(?<!\w):\w+:", "", label) or label)
    scale = _SCALE.search(folded)
    if scale is None:
        return (True, _RANK.index(_PRIORITIES[folded])) if folded in _PLAIN_LABELS else None
    rest = _SCALE.sub("", folded).strip()
    # Only "S1" is a severity: "S-blocked" is a status, and "s3" more often a storage service.
    if scale[0] == "s" and not re.fullmatch(r"S[0-2]", label):
        return None
    level = _level(rest)
    return (not scale[1], _RANK.index(level)) if level else None


@lru_cache(maxsize=1024)
def _label_kind(label: str) -> str | None:
    return KINDS.get(_KIND_PREFIX.sub("", fold(label)))
