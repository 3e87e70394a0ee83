"""The folders outside a project that hold only published code, headers and manuals."""

import re

_IN_HOME = re.compile(
    r"""(?:go/pkg/mod | \.cargo/(?:registry|git/checkouts) | \.rustup/toolchains | \.m2/repository
    | \.gradle/caches/modules-2 | \.ivy2/cache | \.nuget/packages | \.pub-cache/hosted
    | \.hex/packages | \.gem/ruby | \.bun/install/cache | \.cache/deno/npm | \.sdkman/candidates
    | sdk/go[\d.]+ | \.(?:pyenv|rbenv|nvm)/versions | (?:\.asdf|\.local/share/mise)/installs
    | \.local/share/uv/python | (?:\.local/share|Library)/pnpm/store)(?:/|$)""",
    re.VERBOSE,
)
_IN_SYSTEM = re.compile(
    r"""/(?:(?:usr(?:/local)?|opt/homebrew|opt/local)/(?:include|share/(?:doc|man|info|cargo|gocode)
        |lib/(?:python[\d.]*|ruby|jvm|go[\d.-]*|gcc|rustlib)|(?:share/)?go[\d.-]*|Cellar)
    | Library/Developer/CommandLineTools | Applications/Xcode\.app/Contents/Developer
    | Library/Frameworks/Python\.framework | nix/store/\w{32}-[^/]+/(?:include|lib|share)
    )(?:/|$)""",
    re.VERBOSE,
)
_ANYWHERE = re.compile(r"/(?:(?:site|dist)-packages|node_modules)(?:/|$)")
# A search for a library's jar starts here. What else is kept there may not be read.
_LISTED_IN_HOME = re.compile(r"\.gradle/caches(?:/|$)")


def is_installed_source(path: str, home: str, *, only_lists: bool) -> bool:
    """`path` has its links resolved."""
    in_home = path.removeprefix(f"{home}/")
    if only_lists and _LISTED_IN_HOME.match(in_home):
        return True
    # A toolchain keeps its settings in `etc`, a registry's token among them.
    if "/etc/" in path:
        return False
    return bool(_IN_HOME.match(in_home) or _IN_SYSTEM.match(path) or _ANYWHERE.search(path))
