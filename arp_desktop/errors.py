"""The one kind of error that owners see."""


class Problem(Exception):
    """Names a cause and its remedy, in whole sentences and with no secret. `code` is for programs.

    `terminal_hint` is advice about `arpc`. It becomes the end of `remedy`, and `window_remedy` leaves it out.
    `page` is the page of the owner's console where the remedy is applied. The window offers it as a button.
    """

    def __init__(
        self, cause: str, remedy: str = "", *, code: str = "error", page: str = "", terminal_hint: str = ""
    ) -> None:
        self.cause = cause
        self.remedy = f"{remedy} {terminal_hint}".strip()
        self.window_remedy = remedy
        self.terminal_hint = terminal_hint
        self.code = code
        self.page = page
        super().__init__(f"{cause} {self.remedy}".strip())


def fault(error: BaseException, remedy: str = "host.log has the details.") -> Problem:
    """For an exception that we did not expect. Its message is left out, since it may quote a note."""
    return Problem(f"Something went wrong inside the app ({type(error).__name__}).", remedy, code="fault")
