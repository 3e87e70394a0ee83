import pytest

from tests.support.acting import Actor
from tests.support.trees import repository, write


@pytest.fixture
def project(user):
    """Trusted, with a committed, a modified, an untracked and an ignored file."""
    committed = {"a.txt": "a\n", "src/b.py": "b\n", ".gitignore": "*.sqlite3\ndist/\n*.local\n"}
    repository(user.project, committed)
    mine = {"a.txt": "edited\n", "notes.md": "my notes\n", "db.sqlite3": b"\0rows"}
    write(user.project, mine | {"dist/bundle.js": "built"})
    user.configure(f'[projects."{user.project}"]\ntrusted = true\n')
    return user.project


@pytest.fixture
async def actor(user, project):
    async with Actor(user) as actor:
        yield actor
