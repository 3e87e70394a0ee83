"""Words a search's result, for the agent and for the person alike."""

from textwrap import indent

from jevtui.features.find.cascade import Hit, Result
from jevtui.text import counted, visible


def headline(result: Result) -> str:
    among = f"among {counted(result.searched, 'text file')}"
    files = len({hit.path for hit in result.hits})
    found = f"{counted(files, 'file')} {among}" if files else f"Nothing found {among}"
    if result.unjudged:
        return f"{found}. Lexical ranking only: by shared words, not by meaning. {result.unjudged}"
    return f"{found}, ranked by the judge." if files else f"{found}."


def report(result: Result) -> str:
    by_file: dict[str, list[Hit]] = {}
    for hit in result.hits:
        by_file.setdefault(hit.path, []).append(hit)
    measure = "match" if result.unjudged else "heat"
    parts = [headline(result)]
    for path, (best, *others) in by_file.items():
        line = f"{path}:{best.first}-{best.last}  {measure} {best.heat:.2f}"
        if others:
            line += "  also " + ", ".join(f"{hit.first}-{hit.last}" for hit in others)
        parts.append(f"{line}\n{indent(visible(best.excerpt), '    ')}")
    if by_file:
        parts.append("These are places to read, not an answer: the excerpts are cut short.")
    return "\n\n".join(parts)
