"""Types each line of standard input and a Tab into a real shell, and prints the words that memlift then gets."""

import os
import pty
import re
import sys

SHELLS = {
    "bash": (["bash", "--norc"], "source ./bash; memlift() { printf '<%s>' \"$@\"; printf '=%s\\n' done; }"),
    "zsh": (
        ["zsh", "-f"],
        "fpath=(functions $fpath); autoload compinit; compinit -uD; "
        "memlift() { printf '<%s>' \"$@\"; printf '=%s\\n' done; }",
    ),
}
command, start = SHELLS[sys.argv[1]]
child, terminal = pty.fork()
if child == 0:
    os.execvpe(command[0], command, {**os.environ, "TERM": "vt100", "INPUTRC": os.devnull, "HISTFILE": os.devnull})


def enter(keys):
    os.write(terminal, keys.encode() + b"\n")
    screen = b""
    while b"=done" not in screen:
        screen += os.read(terminal, 4096)
    return re.search(r"((<[^<>]*>)*)=done", screen.decode())[1]


enter(start + "; memlift")
for line in sys.stdin:
    print(enter(line.rstrip("\n") + "\t"))
