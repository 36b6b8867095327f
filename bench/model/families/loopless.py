"""The families with no loop that loads tile after tile."""

import math
from collections.abc import Sequence

from families.kernel import (
    ANY_WIDTH,
    DOUBLE,
    FLOAT,
    FLOAT2,
    FLOAT4,
    HALF,
    MAX_SHARED_BYTES,
    SCALARS,
    Buffer,
    Cost,
    Draw,
    Element,
    Kernel,
    Launch,
    data,
    require,
    zeros,
)
from families.spelling import Patch, filler, gain, gain_buffer, gain_parameter, loop, plane


def convolution(draw: Draw) -> Kernel:
    """One patch, and the largest response among a bank of filters."""
    block = draw.pick("block", [(32, 8), (32, 8), (16, 16), (32, 16), (64, 4), (256, 1)])
    own = draw.pick("rows", [1, 2, 4])
    rx = draw.pick("radius", [4, 8, 16] if block[1] == 1 else [1, 2, 2, 3])
    ry, element = 0 if block[1] == 1 else rx, draw.pick("element", SCALARS)
    work, threads = draw.pick("work", [0, 0, 8, 64]), math.prod(block)
    patch = Patch(block, own, rx, ry, element, filler(draw, block))
    taps = (2 * rx + 1) * (2 * ry + 1)
    require(taps * own <= 100)
    cell = element.value.format("patch[top + r + tap / (2 * kRx + 1)][threadIdx.x + tap % (2 * kRx + 1)]")
    add = "const float weight = weights[f * kTaps + tap];\n" + loop("r", "kOwn", f"sums[r] += weight * {cell};")
    body = f"""{patch.head}
        {patch.load(False)}
        {gain(work, "thread")}
        __syncthreads();
        float best[kOwn] = {{}};
        #pragma unroll 1
        for (int f = 0; f < filters; ++f) {{
        float sums[kOwn] = {{}};
        {loop("tap", "kTaps", add)}
        {loop("r", "kOwn", "best[r] = fmaxf(best[r], fabsf(sums[r]));")}
        }}
        {loop("r", "kOwn", patch.store(element.make.format("gain * best[r]"), False))}"""

    def launch(blocks: int, trips: int) -> Launch:
        width, height, cells = patch.image(plane(blocks))
        return Launch(
            plane(blocks),
            [
                width,
                height,
                trips,
                data(cells, element),
                data(trips * taps),
                *gain_buffer(work, threads),
                zeros(width * height, element),
            ],
        )

    size = patch.cells * element.size
    return Kernel(
        block,
        patch.constants | dict(kTaps=taps),
        [
            "int width",
            "int height",
            "int filters",
            f"const {element.name} *in",
            "const float *weights",
            *gain_parameter(work),
            f"{element.name} *out",
        ],
        body,
        launch,
        Cost(taps * (own + 1), taps, 0, 0, 2),
        size,
        32 + taps,
        Cost(2 * work + 20 * own, taps, size, patch.fill.rounds),
        draw.pick("full_trips", [1, 1, 2, 4]),
    )


def lookup(draw: Draw) -> Kernel:
    """One table, which each thread reads at pseudo-random places."""
    threads, element = draw.pick("block", [128, 256, 256, 512]), draw.pick("element", ANY_WIDTH)
    size, work = draw.pick("tile_bytes", [1024, 4096, 8192, 16384, 32768]), draw.pick("work", [0, 0, 8, 64])
    source, entries = draw.pick("source", ["dram", "l2", "l2"]), size // element.size
    require(entries <= 32 * threads)
    fill = filler(draw, (threads,), guards=["none"])
    body = f"""__shared__ {element.name} table[kEntries];
        {fill.each(entries, "kEntries", f"table[i] = tables[{'blockIdx.x * kEntries + ' * (source == 'dram')}i];")}
        {gain(work, "threadIdx.x")}
        __syncthreads();
        const int own = blockIdx.x * kThreads + threadIdx.x;
        unsigned state = keys[own];
        float sum = 0.0f;
        for (int read = 0; read < reads; ++read) {{
        state = state * 1664525u + 1013904223u;
        const {element.name} entry = table[(state >> 12) % kEntries];
        sum += {element.value.format("entry")};
        }}
        out[own] = gain * sum;"""

    def launch(blocks: int, trips: int) -> Launch:
        return Launch(
            (blocks,),
            [
                trips,
                data(entries * (blocks if source == "dram" else 1), element),
                Buffer("data", blocks * threads, 4),
                *gain_buffer(work, threads),
                zeros(blocks * threads),
            ],
        )

    return Kernel(
        (threads,),
        dict(kEntries=entries),
        ["int reads", f"const {element.name} *tables", "const unsigned *keys", *gain_parameter(work), "float *out"],
        body,
        launch,
        Cost(5, 1.5 + element.words, 0, 0, 1.5),
        size,
        32,
        Cost(2 * work, size / 2 / threads, size * (source == "dram"), fill.rounds + 1),
        draw.pick("full_trips", [2, 8, 32]),
    )


def transpose(draw: Draw) -> Kernel:
    """One square tile, transposed into each of a few planes."""
    side, high = draw.pick("side", [32, 32, 64]), draw.pick("block_rows", [4, 8, 8])
    element, work = draw.pick("element", [HALF, FLOAT, FLOAT, FLOAT, DOUBLE, FLOAT4]), draw.pick("work", [0, 0, 8, 64])
    padded, threads = draw.chance("padded", 40), side * high
    fill = filler(draw, (side, high), ["unrolled"])
    copy = fill.copy(
        "tile[ty + r][tx]",
        "in[(y0 + ty + r) * width + x0 + tx]",
        "y0 + ty + r < height && x0 + tx < width",
        element.zero,
    )
    store = f"const {element.name} v = tile[tx][ty + r];\n"
    store += "if (x0 + ty + r < width && y0 + tx < height) " * fill.guarded
    store += f"out[(p * width + x0 + ty + r) * height + y0 + tx] = {element.scale.format('v', 'gain')};"
    body = f"""__shared__ {element.name} tile[kSide][kSide{" + 1" * padded}];
        const int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * kSide, y0 = blockIdx.y * kSide;
        {loop("r", "kSide", copy, "kHigh")}
        {gain(work, "ty * kSide + tx")}
        __syncthreads();
        for (int p = 0; p < planes; ++p) {{
        {loop("r", "kSide", store, "kHigh")}
        }}"""

    def launch(blocks: int, trips: int) -> Launch:
        gx, gy = plane(blocks)
        width, height = gx * side - fill.trim(8), gy * side - fill.trim(16)
        return Launch(
            (gx, gy),
            [
                width,
                height,
                trips,
                data(width * height, element),
                *gain_buffer(work, threads),
                zeros(trips * width * height, element),
            ],
        )

    size, own = side * side * element.size, side // high
    return Kernel(
        (side, high),
        dict(kSide=side, kHigh=high),
        [
            "int width",
            "int height",
            "int planes",
            f"const {element.name} *in",
            *gain_parameter(work),
            f"{element.name} *out",
        ],
        body,
        launch,
        Cost(2 * own, own * element.words, size),
        size + side * element.size * padded,
        32,
        Cost(2 * work + own, own, size, 1, 1 if padded else 32),
        1,
    )


def by_rows(walk: str, statement: str) -> str:
    """`statement` for each `r` below kRows and `c` below kCols, in one of the spellings that the bulk rules know."""
    if walk == "flat":
        return f"""for (int i = threadIdx.x; i < kRows * kCols; i += kThreads) {{
            const int r = i / kCols, c = i % kCols;\n{statement}\n}}"""
    if walk == "warp":
        return f"""for (int r = threadIdx.x / 32; r < kRows; r += kThreads / 32) {{
            for (int c = threadIdx.x % 32; c < kCols; c += 32) {statement}\n}}"""
    return f"""for (int r = 0; r < kRows; ++r) {{
        for (int c = threadIdx.x; c < kCols; c += blockDim.x) {statement}\n}}"""


def draw_rows(draw: Draw, elements: Sequence[Element]) -> tuple[int, Element, int, int, str]:
    """The threads, element, rows, columns and walk of a tile of rows."""
    threads, element = draw.pick("block", [128, 256, 256]), draw.pick("element", elements)
    cols = draw.pick("row_bytes", [128, 256, 512, 1024, 2048, 4096, 8192]) // element.size
    rows, walk = draw.pick("rows", [1, 4, 8, 16, 32]), draw.pick("walk", ["flat", "warp", "block"])
    require(2 * threads <= rows * cols <= 32 * threads and rows * cols * element.size <= 32768)
    require(walk != "block" or cols >= threads)
    require(walk != "warp" or (cols >= 32 and rows >= threads // 32))
    return threads, element, rows, cols, walk


def bulkload(draw: Draw) -> Kernel:
    """Rows that are loaded or gathered once, and their products at a few shifts."""
    threads, element, rows, cols, walk = draw_rows(draw, ANY_WIDTH)
    gathered, work = draw.chance("gathered", 40 * (rows > 1)), draw.pick("work", [0, 8, 8, 64])
    row = "picks[blockIdx.x * kRows + r]" if gathered else "blockIdx.x * kRows + r"
    body = f"""__shared__ {element.name} tile[kRows][kCols];
        {by_rows(walk, f"tile[r][c] = in[size_t({row}) * pitch + c];")}
        {gain(work, "threadIdx.x")}
        __syncthreads();
        float sum = 0.0f;
        for (int shift = 1; shift <= shifts; ++shift) {{
        for (int at = threadIdx.x; at < kRows * kCols; at += kThreads) {{
        const {element.name} own = tile[at / kCols][at % kCols], other = tile[at / kCols][(at + shift) % kCols];
        sum += {element.dot.format("own", "other")};
        }}
        }}
        out[blockIdx.x * kThreads + threadIdx.x] = gain * sum;"""

    def launch(blocks: int, trips: int) -> Launch:
        picks = [Buffer("permutation", blocks * rows, 4)] if gathered else []
        return Launch(
            (blocks,),
            [
                cols,
                trips,
                *picks,
                data(blocks * rows * cols, element),
                *gain_buffer(work, threads),
                zeros(blocks * threads),
            ],
        )

    size, own = rows * cols * element.size, rows * cols // threads
    return Kernel(
        (threads,),
        dict(kRows=rows, kCols=cols),
        [
            "int pitch",
            "int shifts",
            *["const int *picks"] * gathered,
            f"const {element.name} *in",
            *gain_parameter(work),
            "float *out",
        ],
        body,
        launch,
        Cost(own * 3, own * element.words, 0, 0, 2.5),
        size,
        32,
        Cost(2 * work + own, own * element.words, size, own / 2),
        draw.pick("full_trips", [1, 2, 4]),
    )


def bulkstore(draw: Draw) -> Kernel:
    """Tiles that are computed, and stored by rows, with or without work after each store."""
    threads, element, rows, cols, walk = draw_rows(draw, ANY_WIDTH)
    halved = draw.chance("to_half", 50 * (element is FLOAT))
    before, after = draw.pick("work_before", [1, 1, 4, 16]), draw.pick("work_after", [0, 32, 256])
    stored, size, own = HALF if halved else element, rows * cols * element.size, rows * cols // threads
    require(size * (1.5 if halved else 1) < MAX_SHARED_BYTES)
    value = HALF.make.format("tile[r][c]") if halved else "tile[r][c]"
    step = "state = fmaf(state, state, -1.9f);"
    body = f"""__shared__ {element.name} tile[kRows][kCols];
        float state = seeds[blockIdx.x * kThreads + threadIdx.x];
        for (int t = 0; t < tiles; ++t) {{
        for (int at = threadIdx.x; at < kRows * kCols; at += kThreads) {{
        for (int step = 0; step < {before}; ++step) {step}
        tile[at / kCols][kCols - 1 - at % kCols] = {element.make.format("state")};
        }}
        __syncthreads();
        const int row0 = (blockIdx.x * tiles + t) * kRows;
        {by_rows(walk, f"out[size_t(row0 + r) * pitch + c] = {value};")}
        {f"for (int step = 0; step < {after}; ++step) {step}" * (after > 0)}
        __syncthreads();
        }}
        last[blockIdx.x * kThreads + threadIdx.x] = state;"""

    def launch(blocks: int, trips: int) -> Launch:
        return Launch(
            (blocks,),
            [cols, trips, data(blocks * threads), zeros(blocks * trips * rows * cols, stored), zeros(blocks * threads)],
        )

    return Kernel(
        (threads,),
        dict(kRows=rows, kCols=cols),
        ["int pitch", "int tiles", "const float *seeds", f"{stored.name} *out", "float *last"],
        body,
        launch,
        Cost(own * (before + 3) + after, 2 * own * element.words, rows * cols * stored.size),
        size,
        32,
        Cost(rounds=1),
        draw.pick("full_trips", [1, 2, 8]),
    )


def stream(draw: Draw) -> Kernel:
    """An output that streams out, made from a table that is read again and again."""
    threads, element = draw.pick("block", [128, 256, 512, 1024]), draw.pick("element", ANY_WIDTH)
    kind = draw.pick("kind", ["codes", "scaled", "scaled", "repeat"])
    entries = draw.pick("table_bytes", [1 << 12, 1 << 16, 1 << 18, 1 << 22, 1 << 24, 1 << 25]) // element.size
    require(kind != "codes" or entries <= 1 << 15)
    parameters = {"codes": ["const unsigned short *codes"], "scaled": ["const float *in"], "repeat": []}[kind]
    body = f"""for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {{
        const {element.name} entry = table[{"codes[i]" if kind == "codes" else "i % entries"}];
        const float factor = {"in[i]" if kind == "scaled" else "0.75f"};
        out[i] = {element.scale.format("entry", "factor")};
        }}"""

    def launch(blocks: int, trips: int) -> Launch:
        n = blocks * threads * trips
        used = min(entries, n)
        inputs = {"codes": [Buffer("indices", n, 2, used)], "scaled": [data(n)], "repeat": []}[kind]
        return Launch((blocks,), [n, *[used] * (kind != "codes"), *inputs, data(used, element), zeros(n, element)])

    return Kernel(
        (threads,),
        {},
        [
            "unsigned n",
            *["unsigned entries"] * (kind != "codes"),
            *parameters,
            f"const {element.name} *table",
            f"{element.name} *out",
        ],
        body,
        launch,
        Cost(10, 1, threads * element.size, 0.75, 24 if kind == "codes" else 1),
        full_trips=draw.pick("full_trips", [1, 4, 16]),
    )


def conflict(draw: Draw) -> Kernel:
    """A thread for each row of a tile, so that a warp reads down a column."""
    threads, element = draw.pick("block", [64, 128, 256]), draw.pick("element", [HALF, FLOAT, FLOAT, FLOAT2, FLOAT4])
    row_bytes = draw.pick("row_bytes", [32, 48, 64, 96, 128, 256])
    flat, work, cols = draw.chance("flat", 35), draw.pick("work", [1, 1, 4, 16]), row_bytes // element.size
    word = 4 * element.words
    degree = math.gcd(row_bytes // word, 128 // word)
    require(degree > 1 and 4 <= cols <= 64)
    fill = filler(draw, (threads,), guards=["none"])
    cell = "tile[{} * kCols + {}]" if flat else "tile[{}][{}]"
    copy = f"const int r = i / kCols, c = i % kCols;\n{cell.format('r', 'c')} = in[blockIdx.x * kThreads * kCols + i];"
    add = f"""const {element.name} v = {cell.format("threadIdx.x", "(j + sweep) % kCols")};
        for (int step = 0; step < {work}; ++step) sum = fmaf(sum, 0.5f, {element.value.format("v")});"""
    body = f"""__shared__ {element.name} {cell.format("kThreads", "kCols").replace(" + kCols", "")};
        {fill.each(threads * cols, "kThreads * kCols", copy)}
        __syncthreads();
        float sum = 0.0f;
        #pragma unroll 1
        for (unsigned sweep = 0; sweep < sweeps; ++sweep) {{
        {loop("j", "kCols", add)}
        }}
        out[blockIdx.x * kThreads + threadIdx.x] = sum;"""

    def launch(blocks: int, trips: int) -> Launch:
        return Launch((blocks,), [trips, data(blocks * threads * cols, element), zeros(blocks * threads)])

    size = threads * row_bytes
    return Kernel(
        (threads,),
        dict(kCols=cols),
        ["unsigned sweeps", f"const {element.name} *in", "float *out"],
        body,
        launch,
        Cost(cols * (work + 1), cols * element.words * degree),
        size,
        32,
        Cost(cols, cols * element.words, size, fill.rounds),
        draw.pick("full_trips", [1, 2, 8]),
    )
