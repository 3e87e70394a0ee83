class JevtuiError(Exception):
    """A fault whose message tells the person the cause and, where there is one, the way out."""


class EngineNotRunning(JevtuiError):
    pass
