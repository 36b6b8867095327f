// Marks a static function whose calls may all have become asynchronous copies.
#if defined(__GNUC__)
#define MEMLIFT_MAYBE_UNUSED __attribute__((__unused__))
#else
#define MEMLIFT_MAYBE_UNUSED
#endif
