"""Secret values that are made at run time, so that none is committed."""

import base64
import random
import string
import textwrap

from jevtui.features.scrub.feature import NOTE
from jevtui.secrets.markers import MARKER


class MadeUp(random.Random):
    def token(self):
        """A generated value with no prefix, which only its name shows to be secret."""
        body = "".join(self.choices(string.ascii_letters + string.digits, k=self.randint(24, 40)))
        return f"{body}{self.randint(10, 99)}"

    def prefixed_token(self):
        return self.choice(["ghp_", "sk-ant-api03-", "xoxb-"]) + self.token()

    def password(self):
        """One that a person might choose."""
        return "".join(self.sample(self._words(), 2)).title() + str(self.randint(2000, 9999))

    def phrase(self):
        return " ".join(self.sample(self._words(), 4))

    def key_lines(self):
        body = base64.b64encode(self.randbytes(self.randint(500, 700))).decode()
        return textwrap.wrap(body, 64)

    @staticmethod
    def armoured(lines):
        begin, end = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
        return [begin, *lines, end]

    @staticmethod
    def _words():
        return "amber otter maple quartz violet harbor walnut falcon meadow copper".split()  # noqa: SIM905


def leaked(secrets, text):
    """Those of which twelve characters in a row, or all of a shorter one, are in the text."""
    return [
        secret
        for secret in secrets
        if len(secret) > 5
        and any(secret[at : at + 12] in text for at in range(max(1, len(secret) - 11)))
    ]


def untagged(text):
    """What the agent read, without the tags in its markers and the note that explains them."""
    return MARKER.sub(r"[REDACTED:\1]", text).replace(f"\n{NOTE}", "")
