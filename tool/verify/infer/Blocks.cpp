#include "tool/verify/infer/Blocks.h"

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr int64_t Warp = 32, Usual = 256, MaxThreads = 1024;
constexpr size_t MaxRows = 16, MaxPlanes = 48;

/// Whole warps first; then up to the usual size, the largest first; then above it, the smallest first.
auto oddness(int64_t Threads) { return std::tuple(Threads % Warp != 0, Threads > Usual, std::abs(Threads - Usual)); }

std::vector<Dim3> rows(const std::set<int64_t> &Hints) {
  std::set<int64_t> All = {32, 64, 128, 256, 512, 1024};
  std::copy_if(Hints.begin(), Hints.end(), std::inserter(All, All.end()),
               [](int64_t Threads) { return Threads <= MaxThreads; });
  std::vector<int64_t> Sizes(All.begin(), All.end());
  // A small constant is more often a warp's width or a tile's side than the size of the block.
  const auto Rank = [&](int64_t Threads) {
    return std::tuple(Threads % Warp != 0, !Hints.contains(Threads), oddness(Threads));
  };
  llvm::sort(Sizes, [&](int64_t Left, int64_t Right) { return Rank(Left) < Rank(Right); });
  std::vector<Dim3> Shapes;
  for (const int64_t Threads : ArrayRef(Sizes).take_front(MaxRows))
    Shapes.push_back({unsigned(Threads)});
  return Shapes;
}

std::vector<Dim3> planes(const Kernel &Source, const std::set<int64_t> &Hints) {
  std::set<int64_t> Sides = Hints;
  Sides.insert({4, 8, 16, 32});
  std::vector<Dim3> Shapes;
  for (const int64_t X : Sides)
    for (const int64_t Y : Sides)
      if (X * Y <= MaxThreads)
        Shapes.push_back({unsigned(X), unsigned(Y)});
  const auto Rank = [&](const Dim3 &Shape) {
    const bool CoversTile = any_of(Source.Tiles, [&](const Tile &Each) {
      return Each.Extents.size() >= 2 && Each.Extents.back() == Shape.X && Each.Extents.end()[-2] == Shape.Y;
    });
    // Where each thread computes a patch, the block is a quotient of the constants and mostly one of these.
    const bool IsCommon = is_contained({Dim3{16, 16}, Dim3{32, 8}, Dim3{8, 8}, Dim3{32, 32}}, Shape);
    const bool IsHinted =
        Hints.contains(Shape.X) && Hints.contains(Shape.Y) && Shape.X <= 2 * Warp && Shape.Y <= Shape.X;
    return std::tuple(Shape.volume() % Warp != 0, !CoversTile || Shape.X > 2 * Warp, !IsCommon && !IsHinted,
                      !Hints.contains(Shape.X) + !Hints.contains(Shape.Y), Shape.X<Shape.Y, Shape.X> Warp,
                      oddness(Shape.volume()), Shape.X, Shape.Y);
  };
  llvm::sort(Shapes, [&](const Dim3 &Left, const Dim3 &Right) { return Rank(Left) < Rank(Right); });
  Shapes.resize(std::min(Shapes.size(), MaxPlanes));
  return Shapes;
}

std::vector<Dim3> boxes(const Kernel &Source) {
  std::vector<Dim3> Shapes;
  for (const Tile &Each : Source.Tiles)
    for (const unsigned Halo : {0, 2, 4})
      if (ArrayRef<uint64_t> Sides = Each.Extents; Sides.size() == 3 && *min_element(Sides) > Halo)
        Shapes.push_back({unsigned(Sides[2] - Halo), unsigned(Sides[1] - Halo), unsigned(Sides[0] - Halo)});
  Shapes.insert(Shapes.end(), {{8, 8, 4}, {4, 4, 4}, {8, 8, 8}, {32, 2, 2}});
  return Shapes;
}

} // namespace

std::set<int64_t> sizeHints(const Kernel &Source) {
  std::set<int64_t> Hints = Source.Constants;
  for (const Tile &Each : Source.Tiles) {
    int64_t Volume = 1;
    for (const int64_t Extent : reverse(Each.Extents))
      Hints.insert({Extent, Volume *= Extent});
  }
  Hints.erase(Hints.begin(), Hints.upper_bound(1));
  return Hints;
}

std::vector<Dim3> guessBlocks(const Kernel &Source, const Entry &Code) {
  std::set<int64_t> Hints = sizeHints(Source);
  const auto [UsesX, UsesY, UsesZ] = Code.UsesThreadIndex;
  std::vector<Dim3> Shapes;
  if (!UsesX && !UsesY && !UsesZ)
    Shapes.emplace_back();
  if (Code.Bounds && !UsesY)
    Shapes.push_back(*Code.Bounds);
  // A kernel that uses all three indices mostly just wants a thread's rank.
  const bool HasBox = any_of(Source.Tiles, [](const Tile &Each) { return Each.Extents.size() == 3; });
  if (UsesZ && HasBox)
    append_range(Shapes, boxes(Source));
  if (UsesY && !UsesZ)
    append_range(Shapes, planes(Source, Hints));
  append_range(Shapes, rows(Hints));
  if (UsesZ) {
    append_range(Shapes, planes(Source, Hints));
    append_range(Shapes, boxes(Source));
  }
  const uint64_t Most = Code.Bounds ? Code.Bounds->volume() : MaxThreads;
  std::vector<Dim3> Distinct;
  // Launch bounds are mostly the block's very size.
  for (const uint64_t Least : {Code.Bounds ? Most : 1, uint64_t(1)})
    for (const Dim3 &Shape : Shapes)
      if (Shape.volume() >= Least && Shape.volume() <= Most && Shape.Z <= 64 && !is_contained(Distinct, Shape))
        Distinct.push_back(Shape);
  return Distinct;
}

} // namespace memlift::checking
