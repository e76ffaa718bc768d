"""The executor `dask`."""

import logging
import warnings
from collections.abc import Generator
from contextlib import ExitStack
from importlib.util import find_spec

lazy import distributed

import markovkit as mk
from markovkit.toolkit import (
    SINGLE_THREAD_ENVIRONMENT,
    TaskPayload,
    Workers,
    defer_interrupts,
    thread_count,
)

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 120


class Dask(Workers):
    """Distributed execution on a Dask cluster: the one at --scheduler, or --jobs local workers.

    Workers need markovkit and the installed plugins, but none of the scenario's files.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if find_spec("distributed") is None:
            raise mk.InputError(
                'the executor "dask" needs the package "distributed"',
                hint="install it with: pip install distributed",
            )
        self._worker_count = jobs or thread_count()
        self._scheduler_address = scheduler
        self._client: distributed.Client | None = None
        self._cleanup = ExitStack()

    def deliver(self, payload: TaskPayload, chunks: list[bytes]) -> Generator[bytes]:
        client = self._ensure_client()
        with warnings.catch_warnings():
            # Dask recommends `scatter` for large data, but scattered data is lost with the worker
            # that holds it. The scheduler keeps a task, and can reassign it to another worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            payload_key = f"markovkit-payload-{payload.token}"
            payload_future = client.submit(_return_payload, payload, key=payload_key)
            keys = [f"markovkit-{payload.token}-{index}" for index in range(len(chunks))]
            futures = client.map(TaskPayload.work, [payload_future] * len(chunks), chunks, key=keys)
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
            while futures:
                yield futures[0].result()
                del futures[0]
        except TimeoutError:
            raise mk.InputError(
                f"no worker joined the cluster at {self._scheduler_address} "
                f"within {_WORKER_TIMEOUT_SECONDS} seconds"
            ) from None
        except distributed.KilledWorker:
            raise mk.InputError(
                "several workers died on the same sweep points, possibly out of memory"
            ) from None
        except distributed.client.FutureCancelledError as error:
            raise mk.InputError(f"the cluster canceled this sweep ({error.reason})") from None
        finally:
            for future in (payload_future, *futures):
                future.release()

    def close(self) -> None:
        with defer_interrupts():
            self._client = None
            self._cleanup.close()

    def _ensure_client(self) -> distributed.Client:
        if self._client is None:
            try:
                client = distributed.Client(
                    self._scheduler_address or self._start_local_cluster(),
                    timeout=_CONNECT_TIMEOUT_SECONDS,
                    set_as_default=False,
                )
            except (OSError, ValueError) as error:
                address = self._scheduler_address or "localhost"
                raise mk.InputError(
                    f"cannot reach a Dask scheduler at {address}: {error}"
                ) from None
            self._cleanup.callback(client.close)
            self._client = client
        return self._client

    def _start_local_cluster(self) -> distributed.LocalCluster:
        with defer_interrupts():
            cluster = distributed.LocalCluster(
                n_workers=self._worker_count,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                # Even without a dashboard there is a health endpoint, by default on a fixed port.
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                # By default Dask divides the memory evenly, and pauses a worker that needs more.
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                env=SINGLE_THREAD_ENVIRONMENT,
            )
            self._cleanup.callback(cluster.close)
        return cluster


def _return_payload(payload: TaskPayload) -> TaskPayload:
    return payload
