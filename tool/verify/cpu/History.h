// The history of one buffer or variable in global memory: its last writes, and its readers in outline.
// Pages are made when they are first used, and their cells are as wide as the accesses, at 12 bytes a cell.
#pragma once

#include "tool/verify/cpu/Ordering.h"

namespace memlift::cpu {

/// One instruction of one warp, which the cells that it accessed share.
struct Visit {
  Stamp When; ///< Of lane 0.
  uint32_t Pc = 0;
  bool operator==(const Visit &) const = default;
};

struct Mark {
  static constexpr unsigned IndexBits = 24;
  /// Whose accesses it stands for. Only reads and reductions leave one mark for several.
  enum Outline : uint8_t { OneThread, NonCoherent, WholeBlock, Anyone };

  uint32_t Index : IndexBits = 0; ///< Of its visit, or 0 for no access.
  uint32_t Lane : 5 = 0;
  uint32_t Who : 2 = OneThread;
  /// A write that a reader need not follow: it is a flag that was seen, or threads that race all wrote this value.
  /// A read that a strong write need not follow: all the readers were strong.
  uint32_t Excused : 1 = false;
  explicit operator bool() const { return Index != 0; }
};

struct GlobalCell {
  Mark Plain, Strong; ///< The last write that was not strong, and the last strong one since.
  Mark Read;          ///< Since the last write that was not strong.
  Mark &lastWrite() { return Strong ? Strong : Plain; }
};

/// A write that may have overtaken an earlier read. Whether that read's value mattered is no longer known by then,
/// so the launch is run again with the bytes watched, and each read that the writer will not know of is tainted.
/// In global memory, it may also be a plain access that follows the reductions of several threads.
struct Suspect {
  Knowledge Writer;
  uint32_t Pc = 0;
  bool Reads = false;
  uint16_t Bytes = 0;  ///< In global memory: a bit for each that it writes of a chunk.
  uint64_t Serial = 0; ///< Its place among the launch's writes.
};

class History {
public:
  static constexpr unsigned ChunkBytes = 16;
  /// By chunk, in order.
  using Suspects = llvm::DenseMap<uint64_t, llvm::SmallVector<Suspect, 1>>;
  enum class Need : uint8_t { Existing, Present, Exact };

  History(uint64_t Start, uint64_t Size) : Skew(Start % ChunkBytes), Size(Size) {}

  /// Calls `Visit(Cell, Offset, Bytes)` for each cell that holds some of the bytes, until it returns false.
  template <class Visitor> bool forEachCell(uint64_t Offset, uint64_t Count, Need Wanted, Visitor Visit) {
    const unsigned Shift = llvm::countr_zero((Offset + Skew) | Count | ChunkBytes);
    for (uint64_t At = Offset + Skew, End = At + Count; At < End;) {
      Page *Held = At / PageBytes < Pages.size() ? &Pages[At / PageBytes] : nullptr;
      const bool Absent = !Held || Held->Cells.empty();
      if (Absent && Wanted == Need::Existing) {
        At = (At / PageBytes + 1) * PageBytes;
        continue;
      }
      if (Absent || (Wanted == Need::Exact && Held->Shift > Shift))
        Held = &refine(At / PageBytes, Shift);
      const uint64_t Next = std::min(End, ((At >> Held->Shift) + 1) << Held->Shift);
      if (!Visit(Held->Cells[At % PageBytes >> Held->Shift], At - Skew, unsigned(Next - At)))
        return false;
      At = Next;
    }
    return true;
  }

  /// Calls `Visit(Chunk, Bytes, Offset)` with a bit for each of the bytes in a chunk, and the offset of the first.
  template <class Visitor> void forEachChunk(uint64_t Offset, uint64_t Count, Visitor Visit) const {
    for (uint64_t At = Offset + Skew, End = At + Count; At < End;) {
      const uint64_t Length = std::min(End - At, ChunkBytes - At % ChunkBytes);
      Visit(At / ChunkBytes, uint16_t(((1U << Length) - 1) << At % ChunkBytes), At - Skew);
      At += Length;
    }
  }

  bool watches(uint64_t Offset, uint64_t Count) const {
    bool Any = false;
    if (Watched)
      forEachChunk(Offset, Count, [&](uint64_t Chunk, uint16_t, uint64_t) { Any |= Watched->contains(Chunk); });
    return Any;
  }

  /// Most buffers are only read, so after its first reads a buffer keeps none until it is written.
  bool keepsReads() const { return Written || ReadsLeft; }

  uint64_t Growth = 0; ///< Bytes that the run has not been charged for yet.
  bool Written = false;
  uint64_t ReadsLeft = UINT64_MAX;
  std::vector<uint64_t> Unkept; ///< As Region::Touched was at the first write, if any read was not kept.
  bool Racy = false;            ///< It is known to race, and that is allowed. No more is looked for.
  const Suspects *Watched = nullptr;
  Suspects Found;

private:
  static constexpr unsigned PageBytes = 1024;
  struct Page {
    std::vector<GlobalCell> Cells;
    unsigned Shift = 0; ///< The log of a cell's bytes.
  };
  Page &refine(size_t Index, unsigned Shift);

  uint64_t Skew, Size;
  std::vector<Page> Pages;
};

} // namespace memlift::cpu
