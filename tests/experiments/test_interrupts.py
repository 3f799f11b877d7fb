"""Ctrl-C ends work that would otherwise never end, and the interpreter goes on."""

import signal
import subprocess
import sys

import pytest

# It speaks once a single call of the core has run for a while. It does so from a second thread, so
# the call must also have given up the GIL.
SCRIPT = """
import faulthandler, math, signal, sys, threading, time, klbandits as kb
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
faulthandler.dump_traceback_later(60, exit=True)
coins, betas = kb.Bandit.bernoulli([0.5, 0.5]), kb.Bandit.beta([1, 2], 2)
entered = math.inf

def note_entry(frame, event, function):
    global entered
    if event.startswith("c_") and function.__module__ == "klbandits._core":
        entered = time.process_time() if event == "c_call" else math.inf

def announce():
    while time.process_time() < entered + 0.1:
        time.sleep(0.01)
    print("in the core", flush=True)

threading.Thread(target=announce, daemon=True).start()
sys.setprofile(note_entry)
try:
    {work}
except KeyboardInterrupt:
    print(kb.simulate(kb.KLUCB(2), coins, 10, runs=1).pulls.sum())
"""
WORK = [
    "kb.simulate(kb.KLUCB(2), coins, 1e15, runs=4, sampling='stream')",
    "kb.simulate(kb.KLUCB(2), coins, 1e15, runs=10**5, threads=1)",
    "kb.simulate(kb.KLUCB(2), coins, 60_000, runs=10**6, checkpoints=[], threads=1)",
    "kb.simulate(kb.Thompson(2), coins, 10**9, runs=64, sampling='stream', threads=1)",
    "kb.simulate(kb.KLUCB(2, min_share=0.1), coins, 1e15)",
    "kb.simulate(kb.KLUCB(2, exploration=lambda t: math.log(t)), betas, 1e15, runs=4)",
    "kb.simulate(kb.Thompson(2), coins, 1e15, batch=10**8)",
    "kb.simulate(kb.KLUCB(2), coins, 1e15, delay=[1, 50])",
    "kb.identify(kb.RoundRobin(2), coins, 1e15, confidence=1 - 1e-9)",
    "kb.NPTS(2).allocate(5 * 10**8)",
]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("work", WORK)
def test_ctrl_c(work):
    command = [sys.executable, "-c", SCRIPT.format(work=work)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "in the core\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0].split() == ["10"]
        finally:
            process.kill()
