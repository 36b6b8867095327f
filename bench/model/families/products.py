"""The families of matrix products."""

from families.kernel import ANY_WIDTH, DOUBLE, FLOAT, FLOAT4, HALF, Cost, Draw, Kernel, Launch, data, require, zeros
from families.spelling import as_vector, filler, loop, plane


def gemm(draw: Draw) -> Kernel:
    tm, tn = draw.pick("blocking", [(1, 1), (1, 1), (2, 2), (4, 1), (2, 4), (4, 4), (4, 4), (8, 4), (8, 8), (8, 8)])
    nx, ny = draw.pick("block", [(16, 16), (16, 16), (16, 8), (8, 8), (32, 8)] + [(32, 32)] * 3 * (tm == 1))
    depth = draw.pick("depth", [8, 16, 16, 32])
    element = draw.pick("element", [FLOAT] * 6 + [HALF, DOUBLE])
    vector = draw.chance("vector", 55 * (element is FLOAT))
    transposed = draw.chance("transposed", 35)
    strided = draw.chance("strided", 50)
    rows, cols, threads, width = ny * tm, nx * tn, nx * ny, 4 if vector else 1
    require(element is not DOUBLE or tm * tn <= 16)
    require(depth > element.lanes and min(rows, cols) > element.lanes)
    fill = filler(draw, (nx, ny))
    a_at, b_at = "a[(row0 + r) * k + k0 + c]", "b[(k0 + r) * n + col0 + c]"
    a_in, b_in = "row0 + r < m && k0 + c < k", "k0 + r < k && col0 + c < n"

    def copy(target: str, source: str, inside: str) -> str:
        if vector:
            return fill.copy(as_vector("float4", target), as_vector("float4", source, "const "), inside, FLOAT4.zero)
        return fill.copy(target, source, inside, element.zero)

    def tile(height: str, length: str, count: int, statement: str) -> str:
        first, per = ("4 * i", " / 4") if vector else ("i", "")
        return fill.each(
            count // width,
            f"{height} * {length}{per}",
            f"const int r = {first} / {length}, c = {first} % {length};\n{statement}",
        )

    if vector and transposed:
        loaded = as_vector("float4", a_at, "const ")
        a_copy = f"const float4 v = {f'{a_in} ? {loaded} : {FLOAT4.zero}' if fill.guarded else loaded};\n"
        a_copy += "\n".join(f"aTile[c + {n}][r] = v.{member};" for n, member in enumerate("xyzw"))
    else:
        a_copy = copy("aTile[c][r]" if transposed else "aTile[r][c]", a_at, a_in)
    total = DOUBLE if element is DOUBLE else FLOAT
    read = element.value if element is HALF else "{0}"
    row, col = ("ty + i * kDown", "tx + j * kAcross") if strided else ("ty * kTm + i", "tx * kTn + j")
    left = read.format(f"aTile[d][{row}]" if transposed else f"aTile[{row}][d]")
    store = f"const int row = row0 + {row}, col = col0 + {col};\n"
    store += f"{'if (row < m && col < n) ' * fill.guarded}out[row * n + col] = sums[i][j];"
    product = f"""{total.name} left[kTm], right[kTn];
        {loop("i", "kTm", f"left[i] = {left};")}
        {loop("j", "kTn", f"right[j] = {read.format(f'bTile[d][{col}]')};")}
        {loop("i", "kTm", loop("j", "kTn", "sums[i][j] += left[i] * right[j];"))}"""
    shared = f"__shared__ {'__align__(16) ' * vector}{element.name}"
    body = f"""{shared} aTile{"[kDepth][kRows]" if transposed else "[kRows][kDepth]"};
        {shared} bTile[kDepth][kCols];
        const int tx = threadIdx.x, ty = threadIdx.y, thread = ty * kAcross + tx;
        const int row0 = blockIdx.y * kRows, col0 = blockIdx.x * kCols;
        {total.name} sums[kTm][kTn] = {{}};
        for (int k0 = 0; k0 < k; k0 += kDepth) {{
        {tile("kRows", "kDepth", rows * depth, a_copy)}
        {tile("kDepth", "kCols", depth * cols, copy("bTile[r][c]", b_at, b_in))}
        __syncthreads();
        {loop("d", "kDepth", product)}
        __syncthreads();
        }}
        {loop("i", "kTm", loop("j", "kTn", store))}"""

    def launch(blocks: int, trips: int) -> Launch:
        (gx, gy), trim = plane(blocks), fill.trim(element.lanes)
        m, n, k = gy * rows - trim, gx * cols - trim, trips * depth - trim
        return Launch((gx, gy), [m, n, k, data(m * k, element), data(k * n, element), zeros(m * n, total)])

    size = (rows + cols) * depth * element.size
    waves = depth * (tm / 4 + max(1, tn / 2)) * element.size / 4
    return Kernel(
        (nx, ny),
        dict(kAcross=nx, kDown=ny, kTm=tm, kTn=tn, kRows=rows, kCols=cols, kDepth=depth),
        ["int m", "int n", "int k", f"const {element.name} *a", f"const {element.name} *b", f"{total.name} *out"],
        body,
        launch,
        Cost(depth * tm * tn * total.words, waves + size / 4 / threads, size, fill.rounds, 2),
        size,
        32 + 3 * tm * tn * total.words // 2,
        Cost(moved=rows * cols * total.size),
    )


def hgemm(draw: Draw) -> Kernel:
    down, across = draw.pick("warps", [(2, 2), (2, 2), (2, 4), (4, 2), (1, 4), (4, 4)])
    fm, fn = draw.pick("fragments", [(1, 1), (2, 1), (2, 2), (2, 2), (4, 2), (4, 4)])
    depth, skew = draw.pick("depth", [16, 32, 32, 64]), draw.pick("skew", [0, 8])
    vector, by_column = draw.chance("vector", 75), draw.chance("b_by_column", 40)
    rows, cols, threads = down * fm * 16, across * fn * 16, down * across * 32
    require(threads * fm * fn <= 2048)
    fill = filler(draw, (threads,), guards=["none"])

    def tile(name: str, height: str, length: str, count: int, source: str) -> str:
        target, first, per = f"{name}[r][c]", "i", ""
        if vector:
            target, source = as_vector("uint4", target), as_vector("uint4", source, "const ")
            first, per = "8 * i", " / 8"
        return fill.each(
            count // (8 if vector else 1),
            f"{height} * {length}{per}",
            f"const int r = {first} / {length}, c = {first} % {length};\n{target} = {source};",
        )

    if by_column:
        b_rows, b_cols, b_source, b_at = "kCols", "kDepth", "b[(col0 + r) * k + k0 + c]", "[warpCol + 16 * j][d]"
    else:
        b_rows, b_cols, b_source, b_at = "kDepth", "kCols", "b[(k0 + r) * n + col0 + c]", "[d][warpCol + 16 * j]"
    pad = f" + {skew}" if skew else ""
    product = f"""wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[kFm];
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::{"col" if by_column else "row"}_major> right[kFn];
        {loop("i", "kFm", f"wmma::load_matrix_sync(left[i], &aTile[warpRow + 16 * i][d], kDepth{pad});")}
        {loop("j", "kFn", f"wmma::load_matrix_sync(right[j], &bTile{b_at}, {b_cols}{pad});")}
        {loop("i", "kFm", loop("j", "kFn", "wmma::mma_sync(sums[i][j], left[i], right[j], sums[i][j]);"))}"""
    store = """const int row = row0 + warpRow + 16 * i, col = col0 + warpCol + 16 * j;
        wmma::store_matrix_sync(&out[row * n + col], sums[i][j], n, wmma::mem_row_major);"""
    body = f"""__shared__ __align__(32) half aTile[kRows][kDepth{pad}];
        __shared__ __align__(32) half bTile[{b_rows}][{b_cols}{pad}];
        const int row0 = blockIdx.y * kRows, col0 = blockIdx.x * kCols, warp = threadIdx.x / 32;
        const int warpRow = warp / kAcross * kFm * 16, warpCol = warp % kAcross * kFn * 16;
        wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[kFm][kFn];
        {loop("i", "kFm", loop("j", "kFn", "wmma::fill_fragment(sums[i][j], 0.0f);"))}
        for (int k0 = 0; k0 < k; k0 += kDepth) {{
        {tile("aTile", "kRows", "kDepth", rows * depth, "a[(row0 + r) * k + k0 + c]")}
        {tile("bTile", b_rows, b_cols, cols * depth, b_source)}
        __syncthreads();
        {loop("d", "kDepth", product, "16")}
        __syncthreads();
        }}
        {loop("i", "kFm", loop("j", "kFn", store))}"""

    def launch(blocks: int, trips: int) -> Launch:
        gx, gy = plane(blocks)
        m, n, k = gy * rows, gx * cols, trips * depth
        return Launch((gx, gy), [n, k, data(m * k, HALF), data(k * n, HALF), zeros(m * n)])

    size = (rows + cols) * depth * 2
    waves = depth / 4 * (fm + fn) + size / (4 if vector else 2) / threads
    return Kernel(
        (threads,),
        dict(kAcross=across, kFm=fm, kFn=fn, kRows=rows, kCols=cols, kDepth=depth),
        ["int n", "int k", "const half *a", "const half *b", "float *out"],
        body,
        launch,
        Cost(depth / 2 * fm * fn, waves, size, fill.rounds, 1 if skew else 4),
        size + (rows + max(cols, depth)) * skew * 2,
        40 + 10 * fm * fn,
        Cost(moved=rows * cols * 4),
    )


def gemv(draw: Draw) -> Kernel:
    """A thread for each row of a tall matrix, times a few vectors."""
    threads, element = draw.pick("block", [64, 128, 128, 256]), draw.pick("element", ANY_WIDTH)
    cols = draw.pick("row_bytes", [64, 128, 128, 256]) // element.size
    vectors, layout = draw.pick("vectors", [1, 1, 2, 4, 8]), draw.pick("layout", ["plain", "padded", "rotated"])
    fill = filler(draw, (threads,))
    split = "const int r = i / kCols, c = i % kCols;\n"
    a_copy = fill.copy("aTile[r][c]", "a[(row0 + r) * n + col0 + c]", "row0 + r < m && col0 + c < n", element.zero)
    x_copy = fill.copy("xTile[r][c]", "x[r * n + col0 + c]", "col0 + c < n", element.zero)
    add = f"const {element.name} right = xTile[v][at];\nsums[v] += {element.dot.format('left', 'right')};"
    product = f"""const int at = {"(threadIdx.x + j) % kCols" if layout == "rotated" else "j"};
        const {element.name} left = aTile[threadIdx.x][at];
        {loop("v", "kVectors", add)}"""
    body = f"""__shared__ {element.name} aTile[kThreads][kCols{f" + {element.lanes}" * (layout == "padded")}];
        __shared__ {element.name} xTile[kVectors][kCols];
        const int row0 = blockIdx.x * kThreads, row = row0 + threadIdx.x;
        float sums[kVectors] = {{}};
        for (int col0 = 0; col0 < n; col0 += kCols) {{
        {fill.each(threads * cols, "kThreads * kCols", split + a_copy)}
        {fill.each(vectors * cols, "kVectors * kCols", split + x_copy)}
        __syncthreads();
        {loop("j", "kCols", product)}
        __syncthreads();
        }}
        {loop("v", "kVectors", "if (row < m) " * fill.guarded + "out[v * m + row] = sums[v];")}"""

    def launch(blocks: int, trips: int) -> Launch:
        m, n = blocks * threads - fill.trim(3), trips * cols - fill.trim(element.lanes)
        return Launch((blocks,), [m, n, data(m * n, element), data(vectors * n, element), zeros(vectors * m)])

    size = (threads + vectors) * cols * element.size
    return Kernel(
        (threads,),
        dict(kCols=cols, kVectors=vectors),
        ["int m", "int n", f"const {element.name} *a", f"const {element.name} *x", "float *out"],
        body,
        launch,
        Cost(
            cols * vectors * element.words,
            cols * element.size / 2,
            size,
            fill.rounds,
            6 if layout == "plain" else 1 + vectors / 2,
        ),
        size + 16 * threads * (layout == "padded"),
        48,
    )
