"""A process that imports torch once, and forks a worker on each request. Linux only.

Its standard input is a socket. A request that carries two pipes forks a worker on them. Any other
request names a worker to end. Each reply is a number: the new process id, or the exit code.
"""

import contextlib
import gc
import os
import signal
import socket
import sys
import traceback
from typing import NoReturn

from autograder.worker.channel import FORK_WITH_OPTIMIZERS
from autograder.worker.serve import serve, warm_up, warm_up_optimizers

assert sys.platform == "linux"

_IMPORTED_BY_THE_LESSONS = (
    *(f"student_kit.{name}" for name in ("plots", "environments", "checks.kit_version")),
    "tqdm.auto",
)


def _become_worker(control: socket.socket, incoming: int, outgoing: int) -> NoReturn:
    try:
        control.close()
        os.setsid()
        serve(incoming, outgoing)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end(worker: int) -> int:
    """Only this function waits for a worker, so no other process can have taken over its id."""
    os.kill(worker, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):  # it may not have made its group yet
        os.killpg(worker, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])


def main() -> None:
    warm_up(*_IMPORTED_BY_THE_LESSONS)
    gc.freeze()  # or each child's garbage collector would touch, and so copy, all of torch
    control = socket.socket(fileno=os.dup(0))
    workers: set[int] = set()
    try:
        while True:
            request, pipes, _, _ = socket.recv_fds(control, 32, 2)
            if not request:
                return
            if request == FORK_WITH_OPTIMIZERS:
                warm_up_optimizers()
                gc.freeze()
            if pipes:
                reply = os.fork() or _become_worker(control, *pipes)
                workers.add(reply)
                for pipe in pipes:
                    os.close(pipe)
            else:
                workers.remove(int(request))
                reply = _end(int(request))
            control.send(b"%d" % reply)
    finally:
        for worker in workers:
            _end(worker)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        main()
    os._exit(0)  # tearing torch down takes a second, and the grader is waiting
