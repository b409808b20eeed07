"""Runs jobs on this machine, through one fork server for each job at a time."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait

from kreinopt.errors import InputError, SolverError
from kreinopt.studies.runner._cores import usable_cores
from kreinopt.studies.runner._job import Job, Outcome

# None among the jobs means that the next one waits for a result that is still to come.
Executor = Callable[[Iterable[Job | None]], Iterator[tuple[Job, Outcome]]]

_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "RAYON")]


class Server:
    """The study's end of a fork server. It is started on first use, and again if it has died."""

    def __init__(self, threads: int, versions: dict[str, str]) -> None:
        self._threads, self._versions = threads, versions
        self._process: subprocess.Popen[bytes] | None = None
        self.connection: Connection

    def _start(self) -> None:
        if self._process is not None and self._process.poll() is None:
            return
        if not hasattr(os, "fork"):
            raise InputError("Timed runs need a system that can fork: Linux, macOS, or WSL on Windows.")
        self.close()
        self.connection, theirs = Pipe()
        counts = dict.fromkeys([*_THREAD_VARIABLES, "VECLIB_MAXIMUM_THREADS"], str(self._threads))
        arguments = [str(theirs.fileno()), str(self._threads), json.dumps(self._versions)]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}._server", *arguments],
                env={**os.environ, **counts, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Several solvers catch Ctrl-C themselves, and their interrupted run would become a row.
                start_new_session=True,
            )

    def send(self, job: Job) -> None:
        self._start()
        with suppress(ConnectionError):  # `receive` reports it
            self.connection.send(job)

    def receive(self) -> Outcome:
        process = self._process
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.close()
        if process is not None and process.returncode > 0:
            raise SolverError("The process that starts the workers has failed. Its error is printed above.")
        return {"status": "crashed", "reason": "The process that watched the worker was killed."}

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        self.connection.close()
        # A server that is still importing does not notice.
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.3)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def require_cores(workers: int, threads: int) -> None:
    if workers * threads > (cores := len(usable_cores())):
        raise InputError(
            f"{workers} workers of {threads} threads each would compete for the {cores} physical cores here. "
            "Lower workers or threads."
        )


@contextmanager
def local_executor(workers: int, threads: int, versions: dict[str, str]) -> Iterator[Executor]:
    servers = [Server(threads, versions) for _ in range(workers)]

    def execute(jobs: Iterable[Job | None]) -> Iterator[tuple[Job, Outcome]]:
        waiting = iter(jobs)
        running: dict[Server, Job] = {}
        while True:
            for server in servers:
                if server not in running and (job := next(waiting, None)):
                    server.send(job)
                    running[server] = job
            if not running:
                return
            ready = wait([server.connection for server in running])
            for server in [server for server in running if server.connection in ready]:
                yield running.pop(server), server.receive()

    with ExitStack() as stack:
        for server in servers:
            stack.callback(server.close)
        yield execute
