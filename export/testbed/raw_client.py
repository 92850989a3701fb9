"""Requests and WebSocket frames as bytes, for a client on loopback that no library would play."""

import socket

LOOPBACK = "127.0.0.1"
UPLOAD_HEAD = (
    b"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n"
    b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
    b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
)


def _frame(opcode: int, payload: bytes) -> bytes:
    """With a mask of zeros."""
    return bytes([0x80 | opcode, 0x80 | len(payload), 0, 0, 0, 0]) + payload


RESET_FRAME, EMPTY_FRAME, PING_FRAME = _frame(1, b'{"reset": 1}'), _frame(2, b""), _frame(9, bytes(125))


def open_raw_websocket(port: int, path: str = "/") -> socket.socket:
    tcp = socket.create_connection((LOOPBACK, port), 60)
    tcp.sendall(
        f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
    )
    assert tcp.recv(4096).startswith(b"HTTP/1.1 101")
    return tcp
