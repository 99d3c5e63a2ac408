"""Any exception counts as refusing bad input."""

from collections.abc import Callable


def error_from(action: Callable[[], object]) -> Exception | None:
    """Return what `action` raises. The error of an untouched stub is no refusal, and passes on."""
    try:
        action()
    except NotImplementedError:
        raise
    except Exception as error:
        return error
    return None


def is_refused(action: Callable[[], object]) -> bool:
    return error_from(action) is not None
