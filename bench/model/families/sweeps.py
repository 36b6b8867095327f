"""The other families with a tile loop."""

from families.kernel import (
    ANY_WIDTH,
    FLOAT,
    FLOAT4,
    HALF,
    SCALARS,
    Buffer,
    Cost,
    Draw,
    Kernel,
    Launch,
    data,
    require,
    zeros,
)
from families.spelling import STYLES, Patch, filler, loop, plane


def correlation(draw: Draw, obstacle: str) -> Kernel:
    """A block reduces one row, a tile at a time, to its products with itself at a few lags."""
    threads, element = draw.pick("block", [64, 128, 256, 256, 512]), draw.pick("element", ANY_WIDTH)
    size = draw.pick("tile_bytes", [32768, 40960] if obstacle == "large" else [1024, 2048, 4096, 8192, 16384])
    lags, source = draw.pick("lags", [1, 2, 4, 8, 16, 32]), draw.pick("source", ["dram", "dram", "l2"])
    length, dynamic = size // element.size, obstacle == "dynamic"
    require(length % threads == 0 and length <= 32 * threads)
    fill = filler(draw, (threads,), ["blockdim"] if obstacle in ("large", "dynamic") else STYLES)
    add = f"""const {element.name} other = tile[(at + lag + 1) % kTile];
        sums[lag] += {element.dot.format("own", "other")};"""
    body = f"""{"extern " * dynamic}__shared__ {element.name} tile[{"" if dynamic else "kTile"}];
        const {element.name} *row = in + size_t(blockIdx.x{" % kSharedRows" * (source == "l2")}) * n;
        float sums[kLags] = {{}};
        for (int first = 0; first < n; first += kTile) {{
        {fill.each(length, "kTile", fill.copy("tile[i]", "row[first + i]", "first + i < n", element.zero))}
        __syncthreads();
        for (int at = threadIdx.x; at < kTile; at += kThreads) {{
        const {element.name} own = tile[at];
        {loop("lag", "kLags", add)}
        }}
        {"if (threadIdx.x == 0) atomicAdd(&progress[blockIdx.x], 1);" * (obstacle == "atomic")}
        __syncthreads();
        }}
        {loop("lag", "kLags", "out[(blockIdx.x * kLags + lag) * kThreads + threadIdx.x] = sums[lag];")}"""
    shared_rows = 7

    def launch(blocks: int, trips: int) -> Launch:
        n, rows = trips * length - fill.trim(element.lanes), min(blocks, shared_rows) if source == "l2" else blocks
        progress = [Buffer("zeros", blocks, 4)] if obstacle == "atomic" else []
        return Launch((blocks,), [n, data(rows * n, element), zeros(blocks * lags * threads), *progress])

    words = length // threads * element.words
    constants = dict(kTile=length, kLags=lags) | (dict(kSharedRows=shared_rows) if source == "l2" else {})
    return Kernel(
        (threads,),
        constants,
        ["int n", f"const {element.name} *in", "float *out"] + ["int *progress"] * (obstacle == "atomic"),
        body,
        launch,
        Cost(words * lags * 2, words * (lags + 2), size, fill.rounds),
        size,
        32 + lags,
        dynamic=dynamic,
    )


def rowreduce(draw: Draw) -> Kernel:
    return correlation(draw, "none")


def prefetch(draw: Draw) -> Kernel:
    """A tile loop with something that rules a pipeline out."""
    return correlation(draw, draw.pick("obstacle", ["large", "large", "atomic", "dynamic"]))


def nbody(draw: Draw) -> Kernel:
    threads, own = draw.pick("block", [64, 128, 256, 512]), draw.pick("bodies", [1, 1, 2, 4])
    length = draw.pick("tile", [32, 64, 128, 256])
    require(length <= 2 * threads)
    fill = filler(draw, (threads,))
    at = "(blockIdx.x * kOwn + b) * kThreads + threadIdx.x"
    pull = """const float dx = other.x - mine[b].x, dy = other.y - mine[b].y, dz = other.z - mine[b].z;
        const float inverse = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 0.01f))));
        const float strength = other.w * inverse * inverse * inverse;
        force[b].x = fmaf(dx, strength, force[b].x);
        force[b].y = fmaf(dy, strength, force[b].y);
        force[b].z = fmaf(dz, strength, force[b].z);"""
    body = f"""__shared__ float4 tile[kTile];
        float4 mine[kOwn], force[kOwn] = {{}};
        {loop("b", "kOwn", f"mine[b] = targets[{at}];")}
        for (int first = 0; first < n; first += kTile) {{
        {fill.each(length, "kTile", fill.copy("tile[i]", "sources[first + i]", "first + i < n", FLOAT4.zero))}
        __syncthreads();
        #pragma unroll 8
        for (int j = 0; j < kTile; ++j) {{
        const float4 other = tile[j];
        {loop("b", "kOwn", pull)}
        }}
        __syncthreads();
        }}
        {loop("b", "kOwn", f"out[{at}] = force[b];")}"""

    def launch(blocks: int, trips: int) -> Launch:
        n, targets = trips * length - fill.trim(3), blocks * threads * own
        return Launch((blocks,), [n, data(targets, FLOAT4), data(n, FLOAT4), zeros(targets, FLOAT4)])

    return Kernel(
        (threads,),
        dict(kTile=length, kOwn=own),
        ["int n", "const float4 *targets", "const float4 *sources", "float4 *out"],
        body,
        launch,
        Cost(length * (13 * own + 1), length, length * 16, fill.rounds),
        length * 16,
        24 + 10 * own,
    )


def nearest(draw: Draw) -> Kernel:
    threads, element = draw.pick("block", [64, 128, 256]), draw.pick("element", [HALF, FLOAT, FLOAT])
    dims, points = draw.pick("dims", [4, 8, 16, 32, 64]), draw.pick("tile", [8, 16, 32, 64, 128])
    ranks = draw.pick("neighbours", [1, 4, 8])
    require(dims * points >= 128)
    fill = filler(draw, (threads,))
    copy = fill.copy("tile[i]", "points[first * kDims + i]", "first * kDims + i < n * kDims", element.zero)
    add = f"""const float apart = mine[d] - {element.value.format("tile[j * kDims + d]")};
        distance = fmaf(apart, apart, distance);"""
    insert = """const float farther = fmaxf(best[rank], distance);
        best[rank] = fminf(best[rank], distance);
        distance = farther;"""
    body = f"""__shared__ {element.name} tile[kTile * kDims];
        const int query = blockIdx.x * kThreads + threadIdx.x, queryCount = gridDim.x * kThreads;
        float mine[kDims], best[kRanks];
        {loop("d", "kDims", "mine[d] = queries[d * queryCount + query];")}
        {loop("rank", "kRanks", "best[rank] = 1e30f;")}
        for (int first = 0; first < n; first += kTile) {{
        {fill.each(points * dims, "kTile * kDims", copy)}
        __syncthreads();
        #pragma unroll 4
        for (int j = 0; j < {"min(kTile, n - first)" if fill.guarded else "kTile"}; ++j) {{
        float distance = 0.0f;
        {loop("d", "kDims", add)}
        {loop("rank", "kRanks", insert)}
        }}
        __syncthreads();
        }}
        {loop("rank", "kRanks", "out[rank * queryCount + query] = best[rank];")}"""

    def launch(blocks: int, trips: int) -> Launch:
        n, queries = trips * points - fill.trim(2), blocks * threads
        return Launch((blocks,), [n, data(queries * dims), data(n * dims, element), zeros(queries * ranks)])

    size = points * dims * element.size
    return Kernel(
        (threads,),
        dict(kTile=points, kDims=dims, kRanks=ranks),
        ["int n", "const float *queries", f"const {element.name} *points", "float *out"],
        body,
        launch,
        Cost(points * (2 * dims + 2 * ranks - 1), size / 16, size, fill.rounds, 2),
        size,
        32 + dims + ranks,
    )


def stencil(draw: Draw) -> Kernel:
    """A sweep through the planes of a volume, which stores each plane, or only the last."""
    block = draw.pick("block", [(32, 8), (32, 8), (32, 4), (32, 16), (64, 4), (16, 16)])
    own, radius = draw.pick("rows", [1, 2, 4]), draw.pick("radius", [1, 1, 2, 4])
    element, box = draw.pick("element", SCALARS), draw.chance("box", 50 * (radius < 4))
    every = draw.chance("stores_planes", 65)
    patch = Patch(block, own, radius, radius, element, filler(draw, block))
    cell = element.value.format("patch[top + r + dy][threadIdx.x + dx]")
    add = f"{'' if box else 'if (dy == kRy || dx == kRx) '}sum = fmaf(0.01f * (1 + dx + 2 * dy), {cell}, sum);"
    result = element.make.format("state[r]")
    update = f"""float sum = 0.5f * state[r];
        {loop("dy", "2 * kRy + 1", loop("dx", "2 * kRx + 1", add))}
        state[r] = sum;
        {patch.store(result, True) * every}"""
    body = f"""{patch.head}
        float state[kOwn] = {{}};
        for (int z = 0; z < depth; ++z) {{
        {patch.load(True)}
        __syncthreads();
        {loop("r", "kOwn", update)}
        __syncthreads();
        }}
        {"" if every else loop("r", "kOwn", patch.store(result, False))}"""

    def launch(blocks: int, trips: int) -> Launch:
        width, height, cells = patch.image(plane(blocks))
        return Launch(
            plane(blocks),
            [
                width,
                height,
                trips,
                data(cells * trips, element),
                zeros(width * height * (trips if every else 1), element),
            ],
        )

    side, size = 2 * radius + 1, patch.cells * element.size
    taps, reads = (side * side, side * (own + side - 1)) if box else (2 * side - 1, own * side + side - 1)
    return Kernel(
        block,
        patch.constants,
        ["int width", "int height", "int depth", f"const {element.name} *in", f"{element.name} *out"],
        body,
        launch,
        Cost(own * (taps + 8) + reads, reads * element.words, size, patch.fill.rounds, 2),
        size,
        40,
    )


def gather(draw: Draw) -> Kernel:
    """A block goes through a list of table rows, and sums the products of rows that are near in the list."""
    threads, element = draw.pick("block", [64, 128, 256]), draw.pick("element", ANY_WIDTH)
    cols, rows = draw.pick("row_bytes", [128, 256, 512, 1024]) // element.size, draw.pick("rows", [8, 16, 32])
    lags, source = draw.pick("lags", [1, 2, 4, 7]), draw.pick("source", ["dram", "l2"])
    require(threads <= rows * cols <= 16 * threads)
    fill = filler(draw, (threads,))
    copy = "const int r = i / kCols, c = i % kCols;\n"
    copy += fill.copy("tile[r][c]", "table[size_t(list[first + r]) * kCols + c]", "first + r < n", element.zero)
    add = f"""const {element.name} other = tile[(at / kCols + lag + 1) % kRows][at % kCols];
        sums[lag] += {element.dot.format("own", "other")};"""
    body = f"""__shared__ {element.name} tile[kRows][kCols];
        const int *list = lists + blockIdx.x * n;
        float sums[kLags] = {{}};
        for (int first = 0; first < n; first += kRows) {{
        {fill.each(rows * cols, "kRows * kCols", copy)}
        __syncthreads();
        for (int at = threadIdx.x; at < kRows * kCols; at += kThreads) {{
        const {element.name} own = tile[at / kCols][at % kCols];
        {loop("lag", "kLags", add)}
        }}
        __syncthreads();
        }}
        {loop("lag", "kLags", "out[(blockIdx.x * kLags + lag) * kThreads + threadIdx.x] = sums[lag];")}"""

    def launch(blocks: int, trips: int) -> Launch:
        n = trips * rows - fill.trim(3)
        entries = blocks * n if source == "dram" else min(blocks * n, 8192)
        lists = Buffer("permutation", entries, 4) if source == "dram" else Buffer("indices", blocks * n, 4, entries)
        return Launch((blocks,), [n, lists, data(entries * cols, element), zeros(blocks * lags * threads)])

    size, words = rows * cols * element.size, rows * cols // threads * element.words
    return Kernel(
        (threads,),
        dict(kRows=rows, kCols=cols, kLags=lags),
        ["int n", "const int *lists", f"const {element.name} *table", "float *out"],
        body,
        launch,
        Cost(words * (lags + 2), words * 2, size, 1.5 * fill.rounds, 1 + lags / 2),
        size,
        40,
    )
