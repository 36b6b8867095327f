"""Holds the search for races in global memory against brute force, on random kernels of accesses and barriers.

Usage: random_races.py PTX COUNT. No schedule may report a race that is not there, and one has to find one that is.
"""

import itertools
import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BLOCK, CLUSTER, THREADS = 64, 128, 256
# Each barrier, and how many neighbouring threads it orders.
BARRIERS = {32: "bar.warp.sync -1", BLOCK: "bar.sync 0", CLUSTER: "barrier.cluster.arrive; barrier.cluster.wait"}


class Access(NamedTuple):
    kind: str
    size: int
    threads: range
    flip: int  # A thread's slot of 8 bytes is its index with these bits flipped, and those of `merge` cleared.
    merge: int
    offset: int

    def places(self) -> dict[int, set[int]]:
        users: dict[int, set[int]] = {}
        for thread, byte in itertools.product(self.threads, range(self.size)):
            users.setdefault(((thread ^ self.flip) & ~self.merge) * 8 + self.offset + byte, set()).add(thread)
        return users

    def ptx(self, step: int) -> str:
        bits, value = self.size * 8, "v" if self.size == 8 else "w"
        # No two stores write the same byte value, and every load's value is used.
        action = {
            "st": f"mov.b{max(bits, 32)} {value}, 0x{f'{step + 1:02x}' * self.size}; st.global.b{bits} [a], {value};",
            "ld": f"ld.global.b{bits} {value}, [a]; st.global.b{bits} [mine], {value};",
            "red": "red.global.or.b32 [a], 0x80808080;",
        }[self.kind]
        return f"""sub.u32 w, i, {self.threads.start}; setp.ge.u32 p, w, {len(self.threads)}; @p bra skip{step};
            xor.b32 w, i, {self.flip}; and.b32 w, w, {~self.merge}; mad.wide.u32 a, w, 8, data;
            add.u64 a, a, {self.offset}; {action} skip{step}:"""


def random_step(rng: random.Random) -> Access | int:
    if rng.random() < 0.45:
        return rng.choice(list(BARRIERS))
    kind = rng.choice(["ld", "ld", "ld", "st", "st", "red"])
    size = 4 if kind == "red" else rng.choice([1, 2, 4, 8])
    count = rng.choice([1, 32, 64, THREADS, THREADS])
    first = rng.randrange(0, THREADS, count)
    merge = 0 if kind == "st" else rng.choice([0, 0, 3, 31, 63, 64])
    flip = rng.choice([0, 0, 0, 1, 32, 64, 128])
    return Access(kind, size, range(first, first + count), flip, merge, rng.randrange(0, 8, size))


def races(steps: list[Access | int]) -> bool:
    for (early, one), (late, other) in itertools.combinations(enumerate(steps), 2):
        if isinstance(one, int) or isinstance(other, int) or one.kind == other.kind != "st":
            continue
        group = max([1, *(step for step in steps[early:late] if isinstance(step, int))])
        theirs = other.places()
        for byte, users in one.places().items():
            if byte in theirs and len({thread // group for thread in users | theirs[byte]}) > 1:
                return True
    return False


def kernel(name: str, steps: list[Access | int]) -> str:
    body = "\n".join(f"{BARRIERS[s]};" if isinstance(s, int) else s.ptx(at) for at, s in enumerate(steps))
    return f""".entry {name}(.param .u64 shared_by_all, .param .u64 own) {{
        .reg .b32 i, w; .reg .b64 data, mine, a, v; .reg .pred p;
        ld.param.u64 data, [shared_by_all]; ld.param.u64 mine, [own];
        mov.u32 i, %ctaid.x; mov.u32 w, %tid.x; mad.lo.u32 i, i, {BLOCK}, w; mad.wide.u32 mine, i, 8, mine;
        {body} ret; }}\n"""


def main() -> None:
    path, count = Path(sys.argv[1]), int(sys.argv[2])
    rng = random.Random(count)
    kernels = {f"k{number}": [random_step(rng) for _ in range(rng.randint(4, 10))] for number in range(count)}
    path.write_text(".version 8.0\n.target sm_90\n" + "".join(itertools.starmap(kernel, kernels.items())))
    script = "".join(f"LAUNCH: {name} 4 {BLOCK} zeros(512) zeros(512) cluster=2 audit\n" for name in kernels)
    done = subprocess.run(["run-ptx", path, "-"], input=script, stdout=subprocess.PIPE, text=True, check=True)
    racy = {name for name, steps in kernels.items() if races(steps)}
    found = {line.split(":")[0].removesuffix(" also") for line in done.stdout.splitlines() if "despite race" in line}
    for name in found ^ racy:
        sys.exit(f"expected {'a' if name in racy else 'no'} race in {kernels[name]}")
    for line in done.stdout.splitlines()[:-1]:
        if ": ok" not in line:
            sys.exit(line)
    print(f"{len(racy)} with a race, {count - len(racy)} without")


if __name__ == "__main__":
    main()
