"""The search: by words, then by the judge's view of names, of passages and of the best of those."""

import asyncio
import math
import os
from dataclasses import dataclass, replace
from itertools import zip_longest

from pydantic import JsonValue

from jevtui.errors import JevtuiError
from jevtui.features.asking import Ask
from jevtui.features.find.judge_scores import Scorer, by_content, by_name, side_by_side
from jevtui.features.find.local import in_worker
from jevtui.features.find.readable import MayRead
from jevtui.judge.faults import JudgeError
from jevtui.protocol.messages import Decider
from jevtui.secrets.values import scrub
from jevtui.text import one_line

MAX_QUESTION_CHARACTERS = 1000
FILES_READ, PASSAGES_JUDGED, FINALISTS = 16, 56, 12
# A name can mislead, so this many of the best by words are read whatever they are called.
READ_REGARDLESS = 5
# Below this probability a passage is dropped.
UNLIKELY = 0.3
# With no judge: the files whose passages compete, and the passages shown in all and of one file.
LEXICAL_FILES, LEXICAL_HITS, LEXICAL_HITS_PER_FILE = 24, 10, 3


@dataclass(frozen=True)
class Hit:
    path: str
    first: int
    last: int
    text: str
    excerpt: str
    # From 0 to 1: the judge's rating, or else the share of the best passage's score by words.
    heat: float


@dataclass(frozen=True)
class Result:
    searched: int
    hits: list[Hit]
    by: Decider
    calls: int = 0
    # Why the ranking is by words alone, if it is.
    unjudged: str = ""


@dataclass(frozen=True)
class _Survey:
    question: str
    workspace: str
    searched: int
    shortlist: list[tuple[str, float]]

    async def passages(self, paths: list[str], most: int) -> list[list[Hit]]:
        """Those of each file, best first, with their scores by words as heat."""
        if not paths:
            return []
        files = await in_worker(
            "passages",
            question=self.question,
            workspace=self.workspace,
            paths=paths,
            most=most,
        )
        return [
            [Hit(_shown(path), *passage) for passage in passages]
            for path, passages in zip(paths, files, strict=True)
        ]


async def search(
    question: str, workspace: str, folder: str, ask: Ask | None, may_read: MayRead
) -> Result:
    """Search a folder of the workspace, or all of it. Without `ask`, by words alone."""
    if not any(map(str.isalnum, question)):
        raise JevtuiError("The query is empty. Say in words what to look for.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise JevtuiError(f"The query is over {MAX_QUESTION_CHARACTERS:,} characters. Shorten it.")
    workspace = os.path.realpath(workspace)
    ranking = await in_worker(
        "rank", question=question, workspace=workspace, folder=_resolved(workspace, folder)
    )
    survey = _Survey(question, workspace, *ranking)
    readable = []
    for path, score in survey.shortlist:
        if await may_read(path):
            readable.append((path, score))
        # A check seldom waits for anything, and a hundred in a row would delay an approval.
        await asyncio.sleep(0)
    survey = replace(survey, shortlist=readable)
    if not ask:
        return Result(survey.searched, await _by_words(survey), "local", 0, "No judge is set up.")
    scorer = Scorer(ask, question.encode(errors="replace").decode())
    try:
        hits = await _by_judge(survey, scorer)
    except JudgeError as error:
        return Result(
            survey.searched, await _by_words(survey), "fail", len(scorer.calls), str(error)
        )
    fresh = [call for call in scorer.calls if not call.from_cache] or scorer.calls
    return Result(survey.searched, hits, fresh[0].by if fresh else "local", len(scorer.calls))


def _resolved(workspace: str, folder: str) -> str:
    path = "\0" if "\0" in folder else os.path.realpath(os.path.join(workspace, folder))
    if not os.path.isdir(path):
        raise JevtuiError(f"{folder or workspace} is not a folder.")
    if os.path.commonpath([workspace, path]) != workspace:
        raise JevtuiError(f"{folder} is outside the project, and only the project is searched.")
    if ".git" in os.path.relpath(path, workspace).lower().split("/"):
        raise JevtuiError(f"{folder} is git's own, and is not searched.")
    return path


def _shown(path: str) -> str:
    return one_line(scrub(path))


async def _by_words(survey: _Survey) -> list[Hit]:
    scores = {path: score for path, score in survey.shortlist[:LEXICAL_FILES] if score}
    files = await survey.passages([*scores], LEXICAL_HITS_PER_FILE)
    # A passage counts for more in a file that is about the subject as a whole.
    hits = [
        replace(hit, heat=hit.heat * math.sqrt(score))
        for score, hits in zip(scores.values(), files, strict=True)
        for hit in hits
        if hit.heat
    ]
    hits.sort(key=lambda hit: -hit.heat)
    return [replace(hit, heat=hit.heat / hits[0].heat) for hit in hits[:LEXICAL_HITS]]


async def _by_judge(survey: _Survey, scorer: Scorer) -> list[Hit]:
    paths = [path for path, _ in survey.shortlist]
    if len(paths) > FILES_READ:
        chances = dict(zip(paths, await scorer.score([*map(_shown, paths)], by_name), strict=True))
        sure = [path for path, score in survey.shortlist[:READ_REGARDLESS] if score]
        promising = sorted(paths, key=lambda path: -chances[path])
        paths = [*dict.fromkeys(sure + promising)][:FILES_READ]
    files = await survey.passages(paths, PASSAGES_JUDGED // min(4, len(paths) or 1))
    # Each file's best passage comes before any file's second.
    passages = [hit for turn in zip_longest(*files) for hit in turn if hit][:PASSAGES_JUDGED]
    likely = _reheated(passages, await scorer.score([*map(_item, passages)], by_content))
    finalists = likely[:FINALISTS]
    if len(finalists) < 2:
        return finalists
    return _reheated(finalists, await scorer.score([*map(_item, finalists)], side_by_side))


def _item(hit: Hit) -> JsonValue:
    return {"path": hit.path, "lines": hit.text}


def _reheated(hits: list[Hit], heats: list[float]) -> list[Hit]:
    scored = (replace(hit, heat=heat) for hit, heat in zip(hits, heats, strict=True))
    return sorted((hit for hit in scored if hit.heat >= UNLIKELY), key=lambda hit: -hit.heat)
