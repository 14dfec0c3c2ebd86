"""Checking a cluster's address. Ray itself tries one that does not answer for minutes."""

import socket

from sweeper.errors import InputError

CONNECT_SECONDS = 5


def answering(address: str) -> str:
    """The head's HOST:PORT, for that or for `auto`."""
    found = _found_here() if address == "auto" else address
    host, _, port = found.rpartition(":")
    if "://" in found or not (host and port.isdigit() and int(port) < 2**16):
        raise InputError(
            "--address takes `auto` or the head's HOST:PORT, such as 10.0.0.1:6379. Run sweeper "
            "on a node of the cluster, or send it there with `ray job submit`"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except OSError as error:
        which = address if found == address else f"auto found {found}, which"
        raise InputError(
            f"--address {which} does not answer ({error.strerror or error}); "
            "check that `ray start --head` runs there"
        ) from None
    return found


def _found_here() -> str:
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError(
            "--address is auto, but this machine is in no Ray cluster; run `ray start` first, "
            "or leave the option out to train here"
        ) from None
