// Copies the rows of a tile with a halo 16 bytes at a time.
// Stands for an array T[Rows][Columns]. Its rows are so far apart that column Lead of each is on a 16-byte boundary.
template <class Array, int Lead> struct halo_tile;
template <class T, decltype(sizeof 0) Rows, decltype(sizeof 0) Columns, int Lead>
struct halo_tile<T[Rows][Columns], Lead> {
  static constexpr int wide = detail::widest<T>(), rows = Rows, columns = Columns, lead = Lead;
  static constexpr int shift = (wide - lead % wide) % wide, pitch = (columns + wide - 1) / wide * wide;

  MEMLIFT_INLINE T *operator[](int y) { return elements + shift + y * pitch; }

  alignas(16) alignas(T) T elements[shift + rows * pitch];
};

// `for (Index i = thread; i < end; i += threads) copy(width<1>(), i);`, where i counts the tile's elements row by row.
// If `wide` holds, these must be all of the block's threads, numbered from 0. The whole pieces of each row from column
// Lead on then take one call each, and the last threads copy the columns on either side of them.
template <class Index, class Tile, class End, class Step, class Copy>
MEMLIFT_DEVICE void widen_halo(bool wide, const Tile &, Index thread, End end, Step threads, Copy copy) {
  constexpr unsigned size = Tile::wide, rows = Tile::rows, columns = Tile::columns, lead = Tile::lead;
  constexpr unsigned pieces = columns > lead ? (columns - lead) / size : 0, edges = columns - pieces * size;
  if (!MEMLIFT_HAS_CP_ASYNC || !wide || !pieces || static_cast<unsigned long long>(end) != rows * columns) {
    memlift::unrolled<0, Index>(thread, end, threads, [&](Index i) { copy(width<1>(), i); });
    return;
  }
  const int own = static_cast<int>(thread), all = static_cast<int>(threads);
  memlift::unrolled<1, int>(own, static_cast<int>(rows * pieces), all, [&](unsigned at) {
    constexpr unsigned each = pieces ? pieces : 1;
    copy(width<Tile::wide>(), static_cast<Index>(at / each * columns + lead + at % each * size));
  });
  memlift::unrolled<1, int>(all - 1 - own, static_cast<int>(rows * edges), all, [&](unsigned at) {
    constexpr unsigned each = edges ? edges : 1;
    const int x = at % each;
    copy(width<1>(), static_cast<Index>(at / each * columns + x + (x < Tile::lead ? 0 : pieces * size)));
  });
}
