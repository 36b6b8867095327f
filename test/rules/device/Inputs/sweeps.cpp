// Holds the sweeps of memlift.cuh against every value, on random operands.
#include "memlift.cuh"

#include <cstdio>
#include <cstdlib>
#include <random>

namespace {

using memlift::sweep;

std::mt19937_64 Random(1);
long Bounded = 0;

template <class T> T draw() {
  const unsigned long long Near[] = {0, 0, 0, 40, 1 << 15, 1ULL << 31, 1ULL << 32, 1ULL << 41, 1ULL << 63};
  return T(Near[Random() % 9] + Random() % 41 - 20);
}

template <class T, class U> void expect(sweep<T> Values, U Value, const char *What) {
  static_assert(memlift::is_same<T, U>, "a sweep has the type of its expression");
  const sweep<long long> Wide = Values;
  Bounded += Wide.known;
  if (Wide.known && (long long)Value - Wide.first > Wide.extent) {
    std::printf("%s: %lld is not within %llu of %lld\n", What, (long long)Value, Wide.extent, Wide.first);
    std::exit(1);
  }
}

template <class T, class U> void operate() {
  const T FirstA = draw<T>();
  const U FirstB = draw<U>();
  const sweep<T> As = FirstA + sweep<int>(0, 3, true);
  const sweep<U> Bs = FirstB + sweep<int>(0, 1, true);
  for (int I = 0; I < 8; ++I) {
    const T A = FirstA + I / 2;
    const U B = FirstB + I % 2;
    expect(As + Bs, A + B, "+");
    expect(As - Bs, A - B, "-");
    expect(As * Bs, A * B, "*");
    expect(As * B, A * B, "* one");
    expect(B * As - Bs, B * A - B, "one *");
    expect(sweep<T>(As * B + Bs), T(A * B + B), "converted");
  }
}

#define COUNT(function, test, update)                                                                                  \
  for (T I = Start, Trips = 0; I test Bound && Trips < 100; I update Step, ++Trips) {                                  \
    expect(memlift::function<T>(Starts, Bound, Step), I, #function);                                                   \
    expect(memlift::steps_of(memlift::function<T>(Starts, Bound, Step), Step), (long long)Trips, "trips");             \
  }

template <class T, class U> void count() {
  const T First = draw<T>();
  const int Others = Random() % 2 * 5, Step = int(Random() % 12) - 2;
  const T Start = First + Random() % (Others + 1);
  const sweep<T> Starts = First + sweep<int>(0, Others, true);
  const U Bound = draw<U>();
  COUNT(sweeps_below, <, +=)
  COUNT(sweeps_up_to, <=, +=)
  COUNT(sweeps_above, >, -=)
  COUNT(sweeps_down_to, >=, -=)
}

template <class T, class... Others> void withEach() {
  for (int Round = 0; Round < 2000; ++Round)
    for (const auto Run : {operate<T, Others>..., count<T, Others>...})
      Run();
}

} // namespace

int main() {
  withEach<short, int, unsigned>();
  withEach<int, int, unsigned, unsigned long long>();
  withEach<unsigned, int, long long>();
  withEach<long long, int, unsigned long long>();
  withEach<unsigned long long, int, unsigned>();
  // Buffers that touch are disjoint, and those that share a byte are not.
  static int Buffer[16];
  int *const Low = Buffer, *const High = Buffer + 8;
  const auto Half = memlift::sweeps_below<int>(0, 8, 1);
  const char *Last = reinterpret_cast<char *>(High) - 1;
  const bool Exact =
      memlift::are_disjoint(Low + Half, High + Half) && memlift::are_disjoint(High + Half, Low + Half, Last) &&
      !memlift::are_disjoint(Low + Half, High + Half, Last) && !memlift::are_disjoint(Low + Half, High + 6 - Half) &&
      !memlift::are_disjoint(Low + memlift::range_below(9), High) &&
      memlift::are_disjoint(Low + memlift::range_below(8), High) &&
      !memlift::are_disjoint(memlift::span_of(Low + Half, Low + (Half + 1)), High) &&
      memlift::are_disjoint_or_same(Low + Half, Low + Half, High + Half) &&
      !memlift::are_disjoint_or_same(Low + Half, Low + 1 + Half) &&
      !memlift::are_disjoint_or_same(Low + Half, reinterpret_cast<short *>(Low) + Half) &&
      memlift::bytes_of(Low + Half).misses(High) && !memlift::bytes_of(High, Low + Half).misses(Last);
  return Exact && Bounded > 300000 ? 0 : 1;
}
