"""The ways of breaking a rewritten kernel, and the copy of memlift.cuh that it calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

WAIT = r"memlift::wait_copies\(\);|\w+\.wait\(\);"
BARRIER = r"__syncthreads\(\);"
LOAD_NEXT = r"\w+\.load_next\(\);"

# Statements that are dropped, and those of them that are also swapped with the one before or after.
MOVED = {"wait": WAIT, "barrier": BARRIER, "load_next": LOAD_NEXT}
DROPPED = MOVED | {"copy": r"memlift::copy_async\w*\(.*\);"}

# A name, a pattern and its replacement. Each match gives one mutant.
KERNEL_EDITS = (
    ("narrow barrier to a warp", BARRIER, "__syncwarp();"),
    ("call load_next twice", f"({LOAD_NEXT})", r"\1 \1"),
    ("always read stage 0", r"\[\w+\.stage\(\)\]", "[0]"),
    ("read the next stage", r"(\w+)\[(\w+\.stage\(\))\]", r"\1[(\2 + 1) % (sizeof \1 / sizeof \1[0])]"),
    ("always fill stage 0", r"\[stage\]", "[0]"),
    ("fill the next stage", r"(\w+)\[stage\]", r"\1[(stage + 1) % (sizeof \1 / sizeof \1[0])]"),
    ("run one stage more", r"::pipeline<(\d+)>", r"::pipeline<\1 + 1>"),
    ("run one stage fewer", r"::pipeline<([3-8])>", r"::pipeline<\1 - 1>"),
    ("put one tile more in a stage", r"::pipeline<(\d+), (\d+)>", r"::pipeline<\1, \2 + 1>"),
    ("wait in the wrong iterations", r"if \((\w+\.begins_stage)", r"if (!\1"),
    ("declare one stage fewer", r"_stages\[(\d+)\]\[", r"_stages[\1 - 1]["),
    ("load one tile more", r"if \((\w+) >= (\w+)\) return", r"if (\1 > \2) return"),
    ("load one tile fewer", r"if \((\w+) >= (\w+)\) return", r"if (\1 + 1 >= \2) return"),
    ("drop an exit of the loader", r"return( false)?;", ";"),
    ("end the loader early", r"return true;", "return false;"),
    ("start the loader late", r"(\[&, \w+ = 0)", r"\1 + 1"),
    ("copy without the guard", r"\? (&\w+\[\w+\]) : nullptr", r"? \1 : \1"),
    ("fill with zero", r"copy_async_or\((.*nullptr), .*\);", r"copy_async_or_zero(\1);"),
    ("skip the test of alignment", r"memlift::is_aligned\([^)]*\)", "true"),
    ("skip another test before widening", r" && [\w.]+ (% \d+ )?== [^&;]+(?=[&;])", " "),
    ("drop a factor of the width", r" \* width\b", ""),
    ("drop the width of a copy", r"\(width, ", "("),
    ("load a register without the guard", r"if \([^;]*\) (\w+_next\b)", r"\1"),
    ("always load register 0", r"_next\[[a-z][^\]]*\] =", "_next[0] ="),
)
LOADER_EDITS = (
    ("drop a step of the loader", r"\+\+\w+;|\w+ \+= [^;]*;"),
    ("drop a load into a register", r"\w+_next(\[[^\]]*\])? = [^;]*;"),
)

# A name, the kernels that use this part of the header, a pattern and its replacement. All matches give one mutant.
STAGED = ("staged", "mixed")
HEADER_EDITS = (
    ("drop the commit", STAGED, r"detail::commit_group\(\);", ""),
    ("commit before loading", STAGED, r"(progress_\.step\(load_, stage\);)\s*(detail::commit_group\(\);)", r"\2 \1"),
    ("commit twice", STAGED, r"(detail::commit_group\(\);)", r"\1 \1"),
    ("commit no empty group", ("do_while",), r"(progress_\.step\(load_, stage\);)", r"if (!progress_.more) return; \1"),
    ("wait for one group fewer", STAGED, r"wait_group<Stages - 2>", "wait_group<Stages - 1>"),
    ("wait for every group", ("staged",), r"wait_group<Stages - 2>", "wait_group<0>"),
    ("preload one tile fewer", STAGED, r"stage < Stages - 1", "stage < Stages - 2"),
    ("preload one tile more", STAGED, r"stage < Stages - 1", "stage < Stages"),
    ("refill the stage in use", STAGED, r"load\(stage_ == 0 [^;]*\);", "load(stage_);"),
    ("never change stage", STAGED, r"stage_ = stage_ == [^;]*;", ""),
    ("wrap round one stage late", STAGED, r"stage_ == Stages - 1 \?", "stage_ == Stages ?"),
    ("start at stage 1", STAGED, r"int stage_ = 0;", "int stage_ = 1;"),
    ("call a loader that has ended", ("do_while",), r"if \(more\)", ""),
    ("load a stage's tiles over each other", ("grouped",), r"stage \* Tiles \+ tile", "stage * Tiles"),
    ("refill in every iteration", ("grouped",), r"if \(begins_stage\(\)\)", ""),
    ("let every thread act for its neighbours", ("wide_block",), r"if \(first < rows \* blockDim.x\)", ""),
    ("keep each thread's own row", ("wide_block",), r"index\.y = Axes > 2 [^;]*;", ";"),
    ("drop the first load", ("registers",), r"\{ load_next\(\); \}", "{}"),
    ("wait without committing", ("copy_once",), r"cp\.async\.wait_all;", "cp.async.wait_group 0;"),
    ("commit without waiting", ("copy_once",), r"cp\.async\.wait_all;", "cp.async.commit_group;"),
    ("copy one piece fewer", ("pieces",), r"at < sizeof\(T\)", "at + Bytes < sizeof(T)"),
    ("copy one piece more", ("pieces", "zero_fill"), r"at < sizeof\(T\)", "at <= sizeof(T)"),
    ("read a null source", ("zero_fill",), r"src \? Bytes : 0", "Bytes"),
    ("zero half of each piece", ("zero_fill",), r"src \? Bytes : 0", "src ? Bytes / 2 : 0"),
    ("skip the zero fill", ("zero_fill",), r"(const unsigned live =)", r"if (!src) return; \1"),
    ("skip the fill", ("other_fill",), r"dst = otherwise;", ";"),
    ("take 8 bytes for aligned", ("wide_loop", "wide_run"), r"% 16 == 0", "% 8 == 0"),
    ("fill one element of a piece", ("wide_loop",), r"\(&dst\)\[i\] = value", "dst = value"),
    ("copy one element of a narrow run", ("wide_run",), r"\(&dst\)\[i\], \(&src\)\[i\]", "dst, src"),
    ("drop the plain copy", ("copy_once", "staged"), r"\{ dst = src; \}", "{}"),
    ("drop the plain zero fill", ("zero_fill",), r"dst = src \? \*src : T\(\);", "if (src) dst = *src;"),
)


@dataclass(frozen=True)
class Mutant:
    kernel: str
    edit: str
    source: str
    header: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kernel}: {self.edit}"


def replace_each(text: str, pattern: str, replacement: str, start: int = 0, end: int | None = None) -> list[str]:
    matches = re.compile(pattern).finditer(text, start, len(text) if end is None else end)
    return [text[: match.start()] + match.expand(replacement) + text[match.end() :] for match in matches]


def swap_each(text: str, pattern: str, offset: int) -> list[str | None]:
    """Swaps each statement that matches with its neighbour. None where that is not a simple statement of its block."""
    lines = text.splitlines(keepends=True)
    results: list[str | None] = []
    for at, line in enumerate(lines):
        if re.fullmatch(pattern, line.strip()):
            margin = line[: len(line) - len(line.lstrip())]
            swapped = list(lines)
            swapped[at], swapped[at + offset] = lines[at + offset], line
            results.append("".join(swapped) if re.fullmatch(rf"{margin}\w.*;\n", lines[at + offset]) else None)
    return results


def source_edits(source: str) -> Iterator[tuple[str, list[str] | list[str | None]]]:
    for what, pattern in DROPPED.items():
        yield f"drop {what}", replace_each(source, pattern, ";")
    for what, pattern in MOVED.items():
        yield f"move {what} down", swap_each(source, pattern, 1)
        yield f"move {what} up", swap_each(source, pattern, -1)
    for edit, pattern, replacement in KERNEL_EDITS:
        yield edit, replace_each(source, pattern, replacement)
    loader = re.search(r"mutable \{\n(.*?)\n *\}\);", source, re.DOTALL)
    for edit, pattern in LOADER_EDITS:
        # The margin keeps the pattern out of the heads of copy loops.
        found = replace_each(source, rf"(?<=  )(?:{pattern})", ";", *loader.span(1)) if loader else []
        yield edit, found


def mutants(kernels: dict[str, str], header: str) -> list[Mutant]:
    """Raises LookupError for an edit that applies nowhere, as when the rules or the header have changed."""
    found: dict[tuple[str, str], Mutant] = {}
    applies: dict[str, bool] = {}
    for kernel, source in kernels.items():
        for edit, results in source_edits(source):
            applies[edit] = applies.get(edit, False) or any(results)
            for number, result in enumerate(results, 1):
                if result:
                    # Moving one statement down is moving the next one up, and is tried once.
                    numbered = f"{edit} #{number}" if len(results) > 1 else edit
                    found.setdefault((kernel, result), Mutant(kernel, numbered, result))
    for edit, users, pattern, replacement in HEADER_EDITS:
        broken, count = re.subn(pattern, replacement, header)
        applies[edit] = count > 0
        for kernel in users:
            found[kernel, edit] = Mutant(kernel, f"{edit} in the header", kernels[kernel], broken)
    if idle := [edit for edit, applied in applies.items() if not applied]:
        raise LookupError(f"these edits match nothing, so update their patterns in mutants.py: {', '.join(idle)}")
    return list(found.values())
