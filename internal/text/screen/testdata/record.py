#!/usr/bin/env python3
"""Records the captures beside this script: real programs on an 80x24 terminal.

NAME.bin is what the program wrote. NAME.txt is the screen that tmux shows for
those bytes, with the cursor's column and row on a last line.
"""
import fcntl
import os
import pty
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time

HERE = os.path.dirname(os.path.abspath(__file__))
SESSIONS = {
    "vim": (["vim", "-u", "DEFAULTS", "-i", "NONE", "-n", "notes.txt"],
            [":set number\r", "\x04", "\x04", "ddOnew 日本語 line\x1b", "\x19\x19", "/fox 7\r"]),
    "less": (["less", "notes.txt"], [" ", "jjj", "kk", "/fox 5\r"]),
    "python": ([sys.executable, "-q"], ["x = 6 * 7\r", "prnt(x)", "\x1bOD" * 5, "i\r", "'ab' * 50\r"]),
    "node": (["node"], ["[1, 'two', {three: 3}]\r", "Math.ma", "x(1, 2)\r", "\x1b[A"]),
}


def drain(fd):
    out = b""
    while select.select([fd], [], [], 1.5)[0]:
        out += os.read(fd, 65536)
    return out


def capture(argv, keys):
    pid, fd = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        os.execve(shutil.which(argv[0]), argv, {"TERM": "xterm-256color", "LANG": "C.UTF-8", "HOME": os.getcwd()})
    out = drain(fd)
    for key in keys:
        os.write(fd, key.encode())
        out += drain(fd)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return out


def render(path):
    def tmux(*args):
        return subprocess.check_output(["tmux", "-u", "-S", os.path.basename(path), "-f", os.devnull, *args], text=True)

    tmux("new-session", "-d", "-x", "80", "-y", "24", f"stty raw -echo; cat '{path}'; sleep 9")
    time.sleep(2)
    screen = tmux("capture-pane", "-p").rstrip("\n") + "\n" + tmux("display", "-p", "#{cursor_x},#{cursor_y}")
    tmux("kill-server")
    return screen


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    with open("notes.txt", "w") as notes:
        notes.writelines(f"the quick brown fox {n}\tjumps\n" for n in range(1, 100))
    for name, (argv, keys) in SESSIONS.items():
        stem = os.path.join(HERE, name)
        with open(stem + ".bin", "wb") as raw:
            raw.write(capture(argv, keys))
        with open(stem + ".txt", "w") as screen:
            screen.write(render(stem + ".bin"))
