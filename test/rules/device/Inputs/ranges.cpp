// Holds the ranges of memlift.cuh against every value, on random operands.
#include "memlift.cuh"

#include <cstdio>
#include <cstdlib>
#include <random>

namespace {

std::mt19937_64 Random(1);
long Bounded = 0;

template <class T> T draw() {
  const long long Near[] = {0, 0, 0, 40, 1 << 15, 1LL << 31, 1LL << 32, 1LL << 41};
  return T(Near[Random() % 8] + (long long)(Random() % 41) - 20);
}

template <class T, class U> void expect(memlift::range<T> Values, U Value, const char *What) {
  static_assert(memlift::is_same<T, U>, "a range has the type of its expression");
  const memlift::range<long long> Wide = Values;
  Bounded += Wide.known;
  if (Wide.known && ((long long)Value < Wide.low || (long long)Value > Wide.high)) {
    std::printf("%s: %lld is outside %lld to %lld\n", What, (long long)Value, Wide.low, Wide.high);
    std::exit(1);
  }
}

#define EXPECT(operation) expect(As operation Bs, A operation B, #operation)

template <class T, class U> void operate() {
  const T FirstA = draw<T>();
  const U FirstB = draw<U>();
  const memlift::range<T> As = memlift::range_of(FirstA) + memlift::range<int>(0, 3, true);
  const memlift::range<U> Bs = memlift::range_of(FirstB) + memlift::range<int>(0, 1, true);
  for (int I = 0; I < 8; ++I) {
    const T A = FirstA + I / 2;
    const U B = FirstB + I % 2;
    using Common = decltype(A + B);
    EXPECT(+), EXPECT(-), EXPECT(*), EXPECT(&);
    if (B && B != U(-1))
      EXPECT(/), EXPECT(%);
    if (B >= 0 && B < 32)
      EXPECT(<<), EXPECT(>>);
    expect(memlift::min_of(As, Bs), A < B ? Common(A) : Common(B), "min");
    expect(memlift::max_of(As, Bs), A < B ? Common(B) : Common(A), "max");
    expect(memlift::either_of(As, Bs), I < 4 ? Common(A) : Common(B), "either");
  }
}

#define COUNT(function, test, update)                                                                                  \
  for (T I = Start, Trips = 0; I test Bound && Trips < 100; I update Step, ++Trips) {                                  \
    expect(memlift::function<T>(Starts, Bound, Step), I, #function);                                                   \
    expect(memlift::trips_of(memlift::function<T>(Starts, Bound, Step), Step), (long long)Trips, "trips");             \
  }

template <class T, class U> void count() {
  const T First = draw<T>();
  const int Others = Random() % 2 * 5, Step = int(Random() % 12) - 2;
  const T Start = First + Random() % (Others + 1);
  const memlift::range<T> Starts = memlift::range_of(First) + memlift::range<int>(0, Others, true);
  const U Bound = draw<U>();
  COUNT(counts_below, <, +=)
  COUNT(counts_up_to, <=, +=)
  COUNT(counts_above, >, -=)
  COUNT(counts_down_to, >=, -=)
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
  withEach<unsigned, int, unsigned, long long>();
  withEach<long long, int, unsigned long long>();
  withEach<unsigned long long, int, unsigned>();
  // Buffers that touch are apart, and those that share a byte are not.
  static int Buffer[16];
  const auto Half = memlift::range_below(8);
  const char *Last = reinterpret_cast<char *>(Buffer + 8) - 1;
  const bool Exact = memlift::are_apart(Buffer + 0 + Half, Buffer + 8 + Half) &&
                     !memlift::are_apart(Buffer + 0 + Half, Buffer + 8 + Half, Last) &&
                     !memlift::are_apart(Buffer + 0 + Half, Buffer + 15 - Half - 1);
  return Exact && Bounded > 500000 ? 0 : 1;
}
