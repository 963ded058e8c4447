"""Pausing between a camera's packets saves most wakings, and never lets the stream fall behind."""

import pytest

from facespace.vision.video.gathering import Gathering

PACKETS = 25 * 600


def received(reading_seconds, clock_rate=1):
    """The number of pauses in ten minutes at 25 frames a second, and the longest delay."""
    gathering, now, pauses, delays = Gathering(), 1000.0, 0, []
    for number in range(PACKETS):
        sent = 1000 + number / 25
        now = max(now, sent) + reading_seconds
        delays.append(now - sent)
        pause = gathering.pause_after(clock_rate * number / 25, now)
        now, pauses = now + pause, pauses + bool(pause)
    return pauses, max(delays)


@pytest.mark.parametrize("clock_rate", [0.9998, 1, 1.0002])
def test_an_idle_process_takes_four_packets_at_a_time(clock_rate):
    assert received(0.0001, clock_rate) == pytest.approx((PACKETS / 4, 0.11), rel=0.02)


@pytest.mark.parametrize("reading_seconds", [0.006, 0.02, 0.035])
def test_a_busy_process_keeps_up(reading_seconds):
    assert received(reading_seconds)[1] < 0.6
