"""Saved changes, in the words that the person and the agent read."""

from jevtui.protocol.changes import ChangeDetails, ChangedItem, ChangeSummary, ItemKind, ItemState
from jevtui.saving.model import Area, Change, Entry, Item, State
from jevtui.saving.undo import Preview
from jevtui.text import counted, elide, one_line

MAX_ITEMS_SHOWN = 2000
_NAMES_TOLD = 10
_GIT_KINDS: dict[Area, ItemKind] = {Area.REF: "ref", Area.STASH: "stash", Area.INDEX: "index"}


def name_of(item: Item, project: str) -> str:
    path = item.path.removeprefix(f"{project}/")
    if item.area is Area.FILE:
        return one_line(path)
    name = {
        Area.REF: item.name.replace("refs/heads/", "branch ", 1).replace("refs/tags/", "tag ", 1),
        Area.STASH: f"stash {item.name[:7]}",
        Area.INDEX: f"staged {item.name}",
    }[item.area]
    return one_line(name if item.path == project else f"{name} in {path}")


def _kind(entry: Entry) -> ItemKind:
    if entry.item.area is not Area.FILE:
        return _GIT_KINDS[entry.item.area]
    states = {entry.before.state, entry.after.state}
    return "folder" if states <= {State.FOLDER, State.ABSENT} else "file"


def _names(entries: list[Entry], project: str) -> list[str]:
    """Folders and what is staged are named only if nothing else is."""
    telling = [entry for entry in entries if _kind(entry) not in ("folder", "index")]
    return [name_of(entry.item, project) for entry in telling or entries]


def summary_of(change: Change) -> ChangeSummary:
    call = change.call
    return ChangeSummary(
        id=str(change.id),
        time=change.time,
        session=call.session,
        tree=call.tree,
        call=call.id,
        project=call.project,
        subject=call.subject,
        paths=_names(change.undoable or change.entries, call.project),
        more=change.more,
        is_undone=not change.undoable,
        undoes=None if change.undoes is None else str(change.undoes),
    )


def details_of(preview: Preview, chosen: list[Entry]) -> ChangeDetails:
    change = preview.change
    pending, wanted = ({entry.item for entry in each} for each in (preview.entries, chosen))
    items = []
    for number, entry in enumerate(change.entries):
        if entry.item not in wanted:
            continue
        was, became = (side.state is not State.ABSENT for side in (entry.before, entry.after))
        state: ItemState = "restored"
        if entry.before.state is State.SKIPPED:
            state = "skipped"
        elif entry.item in pending:
            state = "changed since" if entry.item in preview.changed_since else "undoable"
        items.append(
            ChangedItem(
                number=number,
                name=name_of(entry.item, change.call.project),
                kind=_kind(entry),
                happened="changed" if was and became else "deleted" if was else "added",
                state=state,
            )
        )
    # What has changed since is never among those left out.
    items.sort(key=lambda item: (item.state != "changed since", item.kind in ("folder", "index")))
    summary = summary_of(change)
    summary.more, summary.paths = max(0, len(summary.paths) - 20), summary.paths[:20]
    return ChangeDetails(
        change=summary,
        items=items[:MAX_ITEMS_SHOWN],
        more=max(0, len(items) - MAX_ITEMS_SHOWN),
        is_finished=change.is_finished,
    )


def note_for_agent(change: Change, restored: list[Entry]) -> str:
    names = _names(restored, change.call.project)
    listed = ", ".join(elide(name, 200) for name in names[:_NAMES_TOLD])
    if len(names) > _NAMES_TOLD:
        listed += f" and {counted(len(names) - _NAMES_TOLD, 'other')}"
    subject = elide(one_line(change.call.subject), 200)
    if change.undoes:
        return f"[jevtui] The user took back `{subject}`. These have changed again: {listed}."
    return (
        f"[jevtui] The user undid `{subject}`. These are as they were before it: {listed}. "
        "Read them again before you rely on them, and do not repeat that change unless asked."
    )
