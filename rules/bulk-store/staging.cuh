// Room in shared memory for the computed values of a bulk store.
#if defined(__CUDACC__) || defined(__HIP__)
// A staged store runs its loops once to convert, and once more to send the rows.
constexpr int staging_passes = MEMLIFT_HAS_SM_90 ? 2 : 1;

namespace detail {
template <class T> struct element_count {
  static constexpr unsigned value = 1;
};
template <class T, decltype(sizeof 0) N> struct element_count<T[N]> {
  static constexpr unsigned value = N * element_count<T>::value;
};
} // namespace detail

// A slot of Bytes for each element of a tile. Every run of Columns slots starts at a multiple of 16 bytes.
template <class Tile, unsigned Bytes, unsigned Columns = detail::element_count<Tile>::value> struct staging {
  template <class T> MEMLIFT_DEVICE void *slot(const Tile &tile, const T &member) {
    const unsigned at = static_cast<unsigned>(&member - reinterpret_cast<const T *>(&tile));
    return bytes + (rows == 1 ? at * Bytes : at / Columns * pitch + at % Columns * Bytes);
  }

  static constexpr unsigned rows = detail::element_count<Tile>::value / Columns;
  static constexpr unsigned pitch = (Columns * Bytes + 15) / 16 * 16;
  alignas(16) unsigned char bytes[MEMLIFT_HAS_SM_90 ? rows * pitch : 1];
};
#endif
