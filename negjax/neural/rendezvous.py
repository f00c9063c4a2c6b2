"""Waits until all hosts have started, before JAX connects them.

If a host is missing, JAX ends the others with a C++ trace that Python cannot catch. So they first
meet on the coordinator's port, where each tells host 0 its number and waits for its answer.
"""

import contextlib
import ipaddress
import logging
import os
import socket
import time

from negjax.config import HostSettings
from negjax.errors import NegjaxError

_ALL_PRESENT = "all present"
_REPLY_SECONDS = 5
_RETRY_SECONDS = 0.2
_REMEDY = "Start each with the same --coordinator and --num_hosts, or raise --join_seconds."

_log = logging.getLogger(__name__)


def bind_address(settings: HostSettings) -> str:
    """The address that host 0 listens on. JAX's own default would be every interface."""
    from_environment = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS")
    return settings.coordinator_bind_address or from_environment or settings.coordinator


def wait_for_hosts(settings: HostSettings) -> None:
    """Returns once all hosts have called it, or raises a `NegjaxError` after `join_seconds`."""
    deadline = time.monotonic() + settings.join_seconds
    if settings.host == 0:
        _gather(settings, deadline)
    else:
        _report(settings, deadline)


def _greeting(host: int, settings: HostSettings) -> bytes:
    return f"negjax host {host} of {settings.num_hosts}\n".encode()


def _split(address: str) -> tuple[str, int]:
    name, _, port = address.rpartition(":")
    return name.strip("[]"), int(port)


def _loopback_remark(address: str) -> str:
    """Says so if a machine's name stands for a loopback address, as on many clusters."""
    name, _ = _split(address)
    with contextlib.suppress(OSError):
        resolved = str(socket.getaddrinfo(name, None)[0][4][0])
        if ipaddress.ip_address(resolved).is_loopback and name not in (resolved, "localhost"):
            return (
                f" Here {name} resolves to the loopback address {resolved}, which no other machine "
                "can reach. Give host 0's network address as the --coordinator, or as its "
                "--coordinator_bind_address."
            )
    return ""


def _gather(settings: HostSettings, deadline: float) -> None:
    address = bind_address(settings)
    missing = set(range(1, settings.num_hosts))
    with contextlib.ExitStack() as stack:
        try:
            family, *_, place = socket.getaddrinfo(*_split(address), type=socket.SOCK_STREAM)[0]
            server = stack.enter_context(socket.create_server(place, family=family))
        except (OSError, ValueError, OverflowError) as error:
            raise NegjaxError(
                f"Host 0 cannot listen on {address} ({error}). Give an address of this machine and "
                "a free port, as the --coordinator or the --coordinator_bind_address."
            ) from None
        if remark := _loopback_remark(address):
            _log.warning(remark.strip())
        expected = {_greeting(host, settings): host for host in missing}
        waiting = []
        while missing and (left := deadline - time.monotonic()) > 0:
            server.settimeout(left)
            with contextlib.suppress(OSError):
                connection = stack.enter_context(server.accept()[0])
                connection.settimeout(min(left, _REPLY_SECONDS))
                if (host := expected.get(connection.recv(100))) is not None:
                    missing.discard(host)
                waiting.append(connection)
        server.close()  # JAX takes over the port, and the others must not find this server there.
        absent = f"These hosts had not joined at {address}: {', '.join(map(str, sorted(missing)))}."
        for connection in waiting:
            with contextlib.suppress(OSError):
                connection.sendall((absent if missing else _ALL_PRESENT).encode())
    if missing:
        raise NegjaxError(f"Host 0 waited {settings.join_seconds} s. {absent} {_REMEDY}{remark}")


def _report(settings: HostSettings, deadline: float) -> None:
    cause = "it did not answer"
    while (left := deadline - time.monotonic()) > 0:
        try:
            with socket.create_connection(_split(settings.coordinator), left) as connection:
                connection.sendall(_greeting(settings.host, settings))
                answer = connection.recv(1000).decode(errors="replace")
        except TimeoutError:
            cause = "it did not answer, or other hosts had not joined"
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", None) or str(error)
        else:
            if answer == _ALL_PRESENT:
                return
            if answer.startswith("These hosts"):
                raise NegjaxError(f"Host 0 has stopped waiting. {answer} {_REMEDY}")
        time.sleep(_RETRY_SECONDS)
    raise NegjaxError(
        f"Host {settings.host} could not join host 0 at {settings.coordinator} within "
        f"{settings.join_seconds} s ({cause}). {_REMEDY}{_loopback_remark(settings.coordinator)}"
    )
