"""A system call filter for the few ways out that namespaces leave open."""

import errno
import socket
import struct
from typing import NamedTuple


class _Architecture(NamedTuple):
    audit_id: int
    socket: int
    # add_key, request_key and keyctl: the session's keyring holds secrets.
    keyring: tuple[int, ...]


ARCHITECTURES = {
    "x86_64": _Architecture(0xC000003E, 41, (248, 249, 250)),
    "aarch64": _Architecture(0xC00000B7, 198, (217, 218, 219)),
}
# It can open sockets without the `socket` call.
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000
# Classic BPF, and the offsets in `struct seccomp_data`. See seccomp(2).
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def program(machine: str) -> bytes:
    """Each instruction is an operation, how many to skip if true and if false, and a value."""
    architecture = ARCHITECTURES[machine]
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    instructions = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture.audit_id),
        refuse,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL),
        refuse,
    ]
    for number in (*architecture.keyring, _IO_URING_SETUP):
        instructions += [(_IF_EQUAL, 0, 1, number), refuse]
    instructions += [
        # A virtual machine's sockets to its host, as under WSL, belong to no network namespace.
        (_IF_EQUAL, 0, 3, architecture.socket),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 0, 1, socket.AF_VSOCK),
        (_RETURN, 0, 0, _FAIL_WITH | errno.EAFNOSUPPORT),
        (_RETURN, 0, 0, _ALLOW),
    ]
    return b"".join(struct.pack("=HBBI", *each) for each in instructions)
