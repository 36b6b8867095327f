// Finds the bytes that an address stands for, and executes loads, stores and atomics.
#include "tool/verify/cpu/Machine.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

static void markTouched(Region &Within, uint64_t Offset, uint64_t Size) {
  for (uint64_t At = Offset + Within.Start % 64, End = At + Size; At < End;) {
    const uint64_t Length = std::min(End - At, 64 - At % 64);
    Within.Touched[At / 64] |= ~uint64_t(0) >> (64 - Length) << At % 64;
    At += Length;
  }
}

bool Machine::badAddress(Kind What, const Region &Near, uint64_t Address, uint64_t Size, Access How, unsigned Lane,
                         const Twine &Why) {
  const auto Offset = int64_t(Address - Near.Start);
  fail(What, formatv("{0} {1} {2} bytes at byte {3} of '{4}', ", threadName(thread(Lane)),
                     How == Access::Read ? "reads" : "writes", Size, Offset, Near.Name) +
                 Why);
  Result.Failure->Buffer = Near.Buffer;
  Result.Failure->Offset = Offset;
  return false;
}

bool Machine::locateGlobal(Space Where, uint64_t Address, uint64_t Size, Access How, unsigned Lane, Place &At) {
  const uint64_t Number = Address >> address::RegionShift;
  const uint64_t Variable =
      Number - (Number >= address::FirstConstant ? address::FirstConstant : address::FirstVariable);
  Region *Within = Number < Regions.size()       ? &Regions[Number]
                   : Variable < Variables.size() ? &Variables[Variable]
                                                 : nullptr;
  if (!Within || !Within->Start) {
    const char *What = Number == address::Shared  ? "a shared address as if it were global"
                       : Number == address::Local ? "a local address as if it were global"
                       : Number == 0              ? "a null or small address"
                                                  : "an address that belongs to no buffer";
    return fail(Kind::OutOfBounds,
                formatv("{0} {1} {2}", threadName(thread(Lane)), How == Access::Read ? "reads" : "writes", What));
  }
  if (Within->Replicas)
    return fail(Kind::Protocol,
                formatv("{0} {1} the multicast address '{2}' with an ordinary instruction", threadName(thread(Lane)),
                        How == Access::Read ? "reads" : "writes", Within->Name));
  const uint64_t Offset = Address - Within->Start;
  if (Offset > Within->Data.size() || Size > Within->Data.size() - Offset)
    return badAddress(Kind::OutOfBounds, *Within, Address, Size, How, Lane,
                      "which has " + Twine(Within->Data.size()) + " bytes");
  if (Within->Where != Space::Global && How == Access::Write)
    return badAddress(Kind::OutOfBounds, *Within, Address, Size, How, Lane, "which is read-only");
  if (Where != Space::Generic && Where != Within->Where)
    return badAddress(Kind::OutOfBounds, *Within, Address, Size, How, Lane,
                      "with an instruction for another memory space");
  for (uint64_t Byte = Offset; Within->Allowed && Byte < Offset + Size; ++Byte)
    if (Byte >= Within->Allowed->size() || !(*Within->Allowed)[Byte])
      return badAddress(Kind::OutOfBounds, *Within, Address, Size, How, Lane, "which the original does not touch");
  if (History *Past = Within->Past.get(); Past && How == Access::Write && !Past->Written) {
    if (!Past->keepsReads())
      Past->Unkept = Within->Touched;
    Past->Written = true;
  }
  if (Within->Buffer)
    markTouched(*Within, Offset, Size);
  if (Within->Buffer && How == Access::Write) {
    BitVector &Written = Result.Written[*Within->Buffer];
    if (Written.empty())
      Written.resize(Within->Data.size());
    Written.set(Offset, Offset + Size);
  }
  if (Within->Where != Space::Parameter)
    Effects[P->Pc] |= How == Access::Read ? MemoryUse::ReadsGlobal : MemoryUse::WritesGlobal;
  At = {Within->Data.data() + Offset, nullptr, Within, Offset};
  return !(Within->Writing || (How == Access::Write && Within->Reading)) ||
         checkCopiesInFlight(At, Size, How, thread(Lane));
}

bool Machine::locateShared(uint32_t Address, bool MayBeRemote, uint64_t Size, Access How, unsigned Lane, Place &At) {
  auto Refuse = [&](Kind What, const Twine &Why) {
    return failInShared(What, threadName(thread(Lane)) + (How == Access::Read ? " reads " : " writes ") + Why);
  };
  const unsigned RankField = Address >> address::RankShift;
  const unsigned Index = ((Address & address::WithinBlock) >> address::VariableShift) - 1;
  if (Index >= SharedVariables.size() || RankField > C->Blocks.size())
    return Refuse(Kind::OutOfBounds, "a shared address that belongs to no variable");
  const SharedVariable &Variable = SharedVariables[Index];
  const uint32_t Offset = (Address & address::WithinBlock) - Variable.Address;
  if (Variable.Dynamic && int32_t(Offset) >= 0)
    Result.DynamicSharedUsed = std::max<uint64_t>(Result.DynamicSharedUsed, Offset + Size);
  if (Offset + Size > Variable.Size)
    return Refuse(Kind::OutOfBounds,
                  formatv("{0} bytes at byte {1} of {2}shared '{3}', which has {4} bytes", Size, int32_t(Offset),
                          Variable.Dynamic ? "dynamic " : "", Variable.Name, Variable.Size));
  if (How == Access::Read)
    Effects[P->Pc] |= MemoryUse::ReadsShared;
  W->UnfencedReaders |= Mask(How == Access::Read) << Lane;
  Block *Owner = RankField ? &C->Blocks[RankField - 1] : B;
  At = {Owner->Shared.data() + Variable.Offset + Offset, Owner, nullptr, Variable.Offset + Offset};
  if (Owner == B)
    return true;
  if (!MayBeRemote)
    return Refuse(Kind::OutOfBounds, placeName(At) + " with an instruction that reaches only its own block");
  if (!Owner->LiveWarps)
    return Refuse(Kind::Protocol, placeName(At) + " after that block has exited");
  return C->HasMet ||
         Refuse(Kind::Protocol, placeName(At) + " before any cluster barrier has shown that the block has started");
}

bool Machine::locate(Space Where, uint64_t Address, uint64_t Size, unsigned Align, Access How, unsigned Lane,
                     Place &At) {
  const uint64_t Window = Address >> address::RegionShift;
  if (Where == Space::Generic && (Window == address::Shared || Window == address::Local)) {
    Where = Window == address::Shared ? Space::Cluster : Space::Local;
    Address = std::min<uint64_t>(Address - address::of(Window), ~uint32_t(0));
  } else if (Where == Space::Parameter && !Window) {
    Where = Space::Local;
  }
  if (Where == Space::Shared || Where == Space::Cluster) {
    if (!locateShared(Address, Where == Space::Cluster, Size, How, Lane, At))
      return false;
  } else if (Where == Space::Local) {
    const uint64_t Offset = uint32_t(Address), End = P->Frame + K.Functions[P->Function].FrameBytes;
    if (Offset + Size > End)
      return fail(Kind::OutOfBounds,
                  formatv("{0} accesses {1} bytes at byte {2} of its local memory, which has {3} bytes",
                          threadName(thread(Lane)), Size, int32_t(Offset), End));
    At = {W->Locals[Lane].data() + Offset, nullptr, nullptr, Offset};
  } else if (!locateGlobal(Where, Address, Size, How, Lane, At)) {
    return false;
  }
  return !(Address & (Align - 1)) || misaligned(At, Address, Size, Align, How, Lane);
}

bool Machine::misaligned(const Place &At, uint64_t Address, uint64_t Size, unsigned Align, Access How, unsigned Lane) {
  if (const Region *Within = At.Within; Within && !Within->Buffer && At.Offset % Align == 0)
    return overlooks(Hazard::UndeclaredAlignment) ||
           fail(Kind::Misaligned,
                formatv("{0} {1} {2} bytes at {3}, which needs an alignment of {4} where the variable declares {5}",
                        threadName(thread(Lane)), How == Access::Read ? "reads" : "writes", Size, placeName(At), Align,
                        Within->Start % Align),
                {}, Hazard::UndeclaredAlignment);
  const std::string Why = formatv("whose address is not a multiple of {0}", Align);
  if (At.Within)
    return badAddress(Kind::Misaligned, *At.Within, Address, Size, How, Lane, Why);
  const std::string Message = formatv("{0} {1} {2} bytes at {3}, {4}", threadName(thread(Lane)),
                                      How == Access::Read ? "reads" : "writes", Size, placeName(At), Why);
  return At.Owner ? failInShared(Kind::Misaligned, Message) : fail(Kind::Misaligned, Message);
}

static void copyElement(void *To, const void *From, unsigned Size) {
  if (Size == 4)
    std::memcpy(To, From, 4);
  else
    std::memcpy(To, From, Size);
}

uint64_t Machine::read(const Place &At, unsigned Size, unsigned Lane, Taint &Doubts) {
  if (At.Owner)
    Doubts = readShared(At, Size, thread(Lane), P->Pc);
  else if (At.Within) // An atomic is held against the history as the write that it is.
    Doubts = K.Code[P->Pc].Code == Op::Atomic ? Taint() : readGlobal(At, Size, thread(Lane));
  else
    Doubts = readLocal(At.Offset, Size, Lane);
  uint64_t Value = 0;
  copyElement(&Value, At.Data, Size);
  return Value;
}

bool Machine::reachGlobal(const Place &At, unsigned Size, Taint Doubts) {
  return (!(Doubts.Origin & Taint::Matters) && mayLeaveUndefined(At, Size, Doubts.Bits)) ||
         use(Doubts, "reaches '" + At.Within->Name + "'");
}

bool Machine::write(const Place &At, uint64_t Value, unsigned Size, unsigned Lane, Taint Doubts) {
  Doubts.Bits &= maskTrailingOnes<uint64_t>(Size * 8);
  if (At.Owner) {
    if (!writeShared(At, reinterpret_cast<const uint8_t *>(&Value), Size, thread(Lane), Doubts, false))
      return false;
  } else if (!At.Within) {
    setLocalTaint(At.Offset, Size, Lane, Doubts);
    if (Plan.Audit)
      std::fill_n(W->Unwritten[Lane].begin() + At.Offset, Size, false);
  } else if ((Doubts && !reachGlobal(At, Size, Doubts)) ||
             (At.Within->Past && !writeGlobal(At, reinterpret_cast<const uint8_t *>(&Value), Size, thread(Lane)))) {
    return false;
  }
  copyElement(At.Data, &Value, Size);
  return true;
}

/// Most of a kernel's time goes to loads. This and the next function deal with the lanes whose loads raise no
/// question, and give their offsets into the bytes returned. The other lanes are taken out of Plain.
const uint8_t *Machine::admitGlobalLoads(const Instruction &I, unsigned Size, Row &Offsets, Mask &Plain) {
  const uint64_t Number = Offsets[*Lanes{Plain}] >> address::RegionShift;
  if (Number >= Regions.size())
    return nullptr;
  Region &Within = Regions[Number];
  if ((I.Where != Within.Where && I.Where != Space::Generic) || Within.Data.size() < Size || Within.Writing)
    return nullptr;
  const uint64_t Start = Within.Start, Last = Within.Data.size() - Size, Bits = maskTrailingOnes<uint64_t>(Size);
  uint64_t *const Touched = Within.Buffer ? Within.Touched.data() : nullptr;
  for (const unsigned Lane : Lanes{Plain}) {
    const uint64_t Address = Offsets[Lane], Offset = Address - Start, Bit = Offset + Start % 64;
    Offsets[Lane] = Offset;
    // Bytes that were touched before have been held against what is allowed.
    if (Offset > Last || Address & (Size - 1) || (Within.Allowed && ~Touched[Bit / 64] & Bits << Bit % 64))
      Plain &= ~(Mask(1) << Lane);
    else if (Touched)
      Touched[Bit / 64] |= Bits << Bit % 64;
  }
  if (isWatched(Within))
    Plain &= ~doubtfulGlobalLoads(Within, Offsets, Size, Plain);
  if (Plain && Within.Where != Space::Parameter)
    Effects[P->Pc] |= MemoryUse::ReadsGlobal;
  return Within.Data.data();
}

const uint8_t *Machine::admitSharedLoads(unsigned Size, Row &Offsets, Mask &Plain) {
  const unsigned Index = (uint32_t(Offsets[*Lanes{Plain}]) >> address::VariableShift) - 1;
  if (Index >= SharedVariables.size())
    return nullptr;
  const SharedVariable &Variable = SharedVariables[Index];
  const uint32_t Limit = Variable.Dynamic ? Result.DynamicSharedUsed : Variable.Size;
  if (Limit < Size)
    return nullptr;
  const uint32_t Start = Variable.Address, Stored = Variable.Offset, Shift = K.CellShift, Self = W->Index;
  const uint32_t Floor = C->Order.floorOf(B->Rank), Now = C->Order.now(), Threads = WarpsPerBlock * WarpSize;
  const uint32_t BlockStart = B->Rank * Threads, CellsEach = std::max(Size >> Shift, 1U);
  Cell *const Cells = B->Cells.data();
  Mask Refused = 0, Repeats = 0;
  for (unsigned Lane = 1; Lane < WarpSize; ++Lane)
    Repeats |= Mask(uint32_t(Offsets[Lane]) == uint32_t(Offsets[Lane - 1])) << Lane;
  Repeats &= Plain & Plain << 1;
  // Neighbouring lanes often read one address, which is then checked once.
  for (const unsigned Lane : Lanes{Plain & ~Repeats}) {
    const Mask Above = Repeats >> Lane | 1, Readers = (Above & ~(Above + 1)) << Lane;
    const uint32_t Address = Offsets[Lane], Offset = Address - Start;
    if (Offset > Limit - Size || Address & (Size - 1)) {
      Refused |= Readers;
      continue;
    }
    for (Cell &At : MutableArrayRef(Cells + ((Stored + Offset) >> Shift), CellsEach)) {
      if ((At.Flags & Cell::NeedsCare) != Cell::Written)
        Refused |= Readers;
      else if (At.WriteTime >= Floor || At.Writer - BlockStart >= Threads)
        Refused |= C->Order.unaware({At.Writer, At.WriteTime}, Self, Readers);
      At.noteRead(Self, Readers, Floor, Now);
    }
  }
  W->UnfencedReaders |= Plain;
  Plain &= ~Refused;
  Effects[P->Pc] |= MemoryUse::ReadsShared;
  for (uint64_t &Offset : Offsets)
    Offset = uint32_t(Offset) - Start;
  return B->Shared.data() + Stored;
}

template <class Element> static void gather(Row &Out, const uint8_t *Data, const Row &Offsets, Mask Members) {
  for (const unsigned Lane : Lanes{Members}) {
    Element Value;
    std::memcpy(&Value, Data + Offsets[Lane], sizeof Value);
    Out[Lane] = +Value;
  }
}

/// Returns the lanes that it has not loaded for.
Mask Machine::loadQuickly(const Instruction &I) {
  const unsigned Size = I.Ty.bytes(), Total = Size * I.Out.size();
  Row Offsets = in(I.In[0]);
  for (uint64_t &Address : Offsets)
    Address += I.Offset;
  Mask Plain = P->Members;
  const uint8_t *Data =
      I.Where == Space::Shared ? admitSharedLoads(Total, Offsets, Plain) : admitGlobalLoads(I, Total, Offsets, Plain);
  if (!Data)
    return P->Members;
  constexpr decltype(&gather<int>) Gathers[][2] = {{gather<uint8_t>, gather<int8_t>},
                                                   {gather<uint16_t>, gather<int16_t>},
                                                   {gather<uint32_t>, gather<int32_t>},
                                                   {gather<uint64_t>, gather<uint64_t>}};
  for (const auto &[Index, Out] : enumerate(I.Out))
    Gathers[Log2_32(Size)][I.Ty.Class == Type::Signed](Registers[Out], Data + Index * Size, Offsets, Plain);
  for (const Slot Out : W->Taints.empty() ? ArrayRef<Slot>() : I.Out)
    W->Taints[P->FirstRow + Out].Tainted &= ~Plain;
  return P->Members & ~Plain;
}

bool Machine::load(const Instruction &I) {
  const unsigned Size = I.Ty.bytes(), Total = Size * I.Out.size();
  if (Plan.CountWavefronts)
    countAccess(I, I.Where, P->Members, Total);
  const bool Signed = I.Ty.Class == Type::Signed;
  const bool Quick = !I.Strong && I.Where != Space::Local && I.Where != Space::Cluster;
  const Mask Left = Quick ? loadQuickly(I) : P->Members;
  W->Polled |= I.Strong;
  noteScope(I);
  for (const unsigned Lane : Lanes{Left}) {
    Place At;
    if (!locate(I.Where, in(I.In[0])[Lane] + I.Offset, Total, Total, Access::Read, Lane, At))
      return false;
    for (const auto &[Index, Out] : enumerate(I.Out)) {
      const Place Element = At.plus(Index * Size);
      if (I.Strong)
        observe(I, Element, Lane);
      Taint Doubts;
      const uint64_t Value = read(Element, Size, Lane, Doubts);
      if (Doubts) {
        excusePadding(At, I.Before, Total + I.After, P->Pc, Doubts);
        Doubts.Bits = Signed ? extend(Doubts.Bits, I.Ty) : Doubts.Bits & maskTrailingOnes<uint64_t>(Size * 8);
      }
      put(Out, Lane, Signed ? extend(Value, I.Ty) : Value, Doubts);
    }
  }
  return !Result.Failure;
}

bool Machine::storeValues(const Instruction &I, ArrayRef<Slot> Values, Place At, unsigned Lane, const Clock &Released) {
  for (const Slot Value : Values) {
    if ((I.Strong || !GlobalFlags.empty() || !C->LocalFlags.empty()) && !publish(I, At, Lane, Released))
      return false;
    if (!write(At, in(Value)[Lane], I.Ty.bytes(), Lane, W->Taints.empty() ? Taint() : taintOf(Value, Lane)))
      return false;
    At = At.plus(I.Ty.bytes());
  }
  return true;
}

bool Machine::store(const Instruction &I) {
  const ArrayRef<Slot> Values = ArrayRef(I.In).drop_front();
  const unsigned Size = I.Ty.bytes(), Total = Size * Values.size();
  if (Plan.CountWavefronts)
    countAccess(I, I.Where, P->Members, Total);
  const Clock Released = releaseOf(I);
  for (const unsigned Lane : LaneOrder) {
    if (!(P->Members >> Lane & 1))
      continue;
    Place At;
    if (!locate(I.Where, in(I.In[0])[Lane] + I.Offset, Total, Total, Access::Write, Lane, At))
      return false;
    Progress += At.Owner || At.Within;
    if (!storeValues(I, Values, At, Lane, Released))
      return false;
  }
  return true;
}

/// A number from 1 to 2 in each element, whose fraction sums the hashes of the addends.
static uint64_t digest(const Instruction &I, uint64_t Old, uint64_t Addend, uint64_t, uint64_t) {
  const uint64_t One = fromReal(1, I.Ty), Fraction = (One & -One) - 1;
  uint64_t Sum = 0;
  for (unsigned Shift = 0; Shift < I.Ty.Bits * I.Ty.Lanes; Shift += I.Ty.Bits) {
    const uint64_t Bits = Addend >> Shift & I.Ty.mask();
    const uint64_t Hash = xxh3_64bits(ArrayRef(reinterpret_cast<const uint8_t *>(&Bits), sizeof Bits));
    Sum |= (One | (((Old >> Shift) + Hash) & Fraction)) << Shift;
  }
  return Sum;
}

bool Machine::atomic(const Instruction &I) {
  const unsigned Size = I.Ty.bytes();
  if (Plan.CountWavefronts)
    countAccess(I, I.Where, P->Members, Size);
  const Clock Released = releaseOf(I);
  const LaneFunction Combine = Plan.OrderFreeSums && I.Ty.isReal() ? digest : I.Each;
  W->Polled = true;
  for (const unsigned Lane : LaneOrder) {
    if (!(P->Members >> Lane & 1))
      continue;
    Place At;
    if (!locate(I.Where, in(I.In[0])[Lane] + I.Offset, Size, Size, Access::Write, Lane, At))
      return false;
    observe(I, At, Lane);
    if (!publish(I, At, Lane, Released))
      return false;
    Taint OldDoubts;
    const uint64_t Old = read(At, Size, Lane, OldDoubts);
    const uint64_t New =
        Combine(I, Old, in(I.In[1])[Lane], in(I.In[2])[Lane], 0) & maskTrailingOnes<uint64_t>(Size * 8);
    Taint Doubts = I.Variant == Exchanges ? Taint() : OldDoubts;
    Doubts |= taintOf(I.In[1], Lane);
    Doubts |= taintOf(I.In[2], Lane);
    if (!write(At, New, Size, Lane, Doubts.spread()))
      return false;
    Progress += New != Old;
    put(I.Out[0], Lane, Old, OldDoubts);
  }
  return true;
}

bool Machine::mapAddress(const Instruction &I) {
  for (const unsigned Lane : Lanes{P->Members}) {
    const uint32_t Address = in(I.In[0])[Lane], Rank = in(I.In[1])[Lane], RankField = Address >> address::RankShift;
    if (I.Variant) {
      put(I.Out[0], Lane, RankField ? RankField - 1 : B->Rank);
      continue;
    }
    // A rank outside the cluster gives an address that faults only if it is used.
    const uint32_t Field = Rank == B->Rank ? 0 : std::min(Rank, 30U) + 1;
    put(I.Out[0], Lane,
        (I.Where == Space::Generic ? address::of(address::Shared) : 0) + (Field << address::RankShift) +
            (Address & address::WithinBlock));
  }
  return true;
}

} // namespace memlift::cpu
