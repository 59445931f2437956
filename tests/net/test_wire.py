"""Writes that leave together, content that goes past the buffer, and deadlines under one timer."""

import asyncio
import os
import select

import pytest

from filterd.config import load
from filterd.listeners.intake import Intake
from filterd.net.wire import MOST_UNSENT, Wire
from filterd.telemetry import log


class Transport:
    def __init__(self):
        self.writes, self.is_closed = [], False

    def write(self, data):
        self.writes.append(bytes(data))

    def is_closing(self):
        return self.is_closed

    def close(self):
        self.is_closed = True


def connected(timeout=30):
    wire = Wire(timeout, asyncio.get_running_loop())
    wire.connection_made(Transport())
    return wire


async def test_a_turns_writes_leave_as_one_and_none_is_lost_at_the_close():
    wire = connected()
    wire.write(b"a"), wire.write(b"b")
    await asyncio.sleep(0)
    wire.write(b"c"), wire.write(bytes(MOST_UNSENT)), wire.write(b"d")
    wire.close()
    assert wire.transport.writes == [b"ab", b"c" + bytes(MOST_UNSENT), b"d"]


async def test_each_wait_has_its_own_deadline():
    patient, *hasty = wires = connected(), connected(0.02), connected(0.01)
    waits = [wire.more() for wire in wires]
    for wait in waits[1:]:
        with pytest.raises(TimeoutError):
            await wait
    patient.data_received(b"a")
    await waits[0]
    with pytest.raises(TimeoutError):
        await hasty[0].more()


@pytest.mark.parametrize("size", [1, 7, 5000, 20_000])
async def test_poured_content_stops_at_its_length(size):
    wire, data = connected(), os.urandom(12_000)
    with Intake(load(os.devnull, {})) as intake:
        wire.data_received(data[:3])
        pouring = asyncio.create_task(wire.pour(intake.up_to(10_000)))
        await asyncio.sleep(0)
        for at in range(3, len(data), size):
            wire.data_received(data[at : at + size])
        await pouring
        assert (await intake.message(), wire.buffer) == (data[:10_000], data[10_000:])
    assert Intake.held == 0


def test_lines_of_the_log_go_in_writes_that_a_pipe_keeps_whole(monkeypatch):
    lines, writes = ["\u4f60" * number for number in range(1, 400, 7)], []
    monkeypatch.setattr(log, "line", writes.append)
    log.lines(lines)
    assert "\n".join(writes).split("\n") == lines and len(writes) < len(lines) / 3
    assert max(len(text.encode()) for text in writes) < select.PIPE_BUF
