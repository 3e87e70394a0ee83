"""Words a search's result, for the agent and for the person alike."""

from textwrap import indent

from jevtui.features.find.cascade import Result
from jevtui.text import counted, visible


def headline(result: Result) -> str:
    among = f"among {counted(result.searched, 'text file')}"
    files = len({hit.path for hit in result.hits})
    found = f"{counted(files, 'file')} {among}" if files else f"Nothing found {among}"
    if result.unjudged:
        return f"{found}. Lexical ranking only: by shared words, not by meaning. {result.unjudged}"
    return f"{found}, ranked by the judge." if files else f"{found}."


def report(result: Result) -> str:
    measure = "match" if result.unjudged else "heat"
    parts = [headline(result)]
    for hit in result.hits:
        line = f"{hit.path}:{hit.first}-{hit.last}  {measure} {hit.heat:.2f}"
        parts.append(f"{line}\n{indent(visible(hit.excerpt), '    ')}")
    if result.hits:
        parts.append("These are places to read, not an answer: the excerpts are cut short.")
    return "\n\n".join(parts)
