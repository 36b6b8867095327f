// Decodes loads, stores, atomics, address conversions and async copies.
#include "tool/verify/cpu/Decoder.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::cpu {

using Word = uint64_t;
using Inst = const Instruction &;

/// A cache policy is an operand that only tells the caches what to do.
static void skipCachePolicy(Decoder &D) {
  if (D.take("L2::cache_hint"))
    D.source(U64);
}

static unsigned takeVector(Decoder &D) {
  const auto Width = D.takeOne({"v2", "v4", "v8"});
  return Width ? 2U << *Width : 1;
}

static void takeSemantics(Decoder &D, Instruction &I) {
  enum Order : uint8_t { Weak, Volatile, Relaxed, Acquire, Release, Both };
  const auto Stated = D.takeOne({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  const auto Given = Order(Stated.value_or(I.Code == Op::Atomic ? Relaxed : Weak));
  I.Reach = D.takeScope().value_or(I.Code == Op::Atomic ? Scope::Device : Scope::System);
  I.Strong = Given != Weak;
  I.Acquires = Given == Acquire || Given == Both;
  I.Releases = Given >= Release;
  I.Customary = Given == Volatile || (I.Strong && !Stated);
}

static Instruction &access(Decoder &D, Op Code, Type Ty, Space Where, std::pair<Slot, uint64_t> Address) {
  D.require(Ty.bytes() > 0);
  Instruction &I = D.emit(Code);
  I.Ty = Ty;
  I.Where = Where;
  I.In = {Address.first};
  I.Offset = Address.second;
  takeSemantics(D, I);
  return I;
}

static void load(Decoder &D) {
  const Type Ty = D.takeType();
  const Space Where = D.takeSpace();
  const auto Out = D.targets(takeVector(D));
  Instruction &I = access(D, Op::Load, Ty, Where, D.address(Where));
  I.Out = Out;
  I.NonCoherent = D.take("nc") || D.opcode() == "ldu";
  skipCachePolicy(D);
}

static void store(Decoder &D) {
  const Type Ty = D.takeType();
  const Space Where = D.takeSpace();
  const auto Address = D.address(Where);
  const auto Values = D.sources(Ty, takeVector(D));
  if (!D.take("async")) {
    Instruction &I = access(D, Op::Store, Ty, Where, Address);
    I.In.append(Values);
    I.Variant = D.has("cg") || D.has("cs") || D.has("wt") || D.has("L1::no_allocate");
    return skipCachePolicy(D);
  }
  const Slot Barrier = D.addressValue(Where);
  D.require(D.take("mbarrier::complete_tx::bytes") && Ty.bytes() >= 4 && Ty.bytes() * Values.size() <= 16);
  Instruction &I = access(D, Op::StoreAsync, Ty, Where, Address);
  D.require(!I.Strong);
  I.In.push_back(Barrier);
  I.In.append(Values);
}

static void storeMulticast(Decoder &D) {
  const Type Ty = D.takeType();
  const Space Where = D.takeSpace();
  const auto Address = D.address(Where);
  const auto Values = D.sources(Ty, takeVector(D));
  D.require((Where == Space::Global || Where == Space::Generic) && Ty.bytes() * Values.size() >= 4);
  access(D, Op::StoreMulticast, Ty, Where, Address).In.append(Values);
}

/// A vector atomic is atomic element by element, so it becomes one instruction for each.
static void atomic(Decoder &D) {
  const Type Ty = D.takeType();
  const Space Where = D.takeSpace();
  const unsigned Count = takeVector(D);
  const auto Out = D.opcode() == "atom" ? D.targets(Count) : SmallVector<Slot, 4>(Count, D.temporary());
  const auto Address = D.address(Where);
  const auto Values = D.sources(Ty, Count);
  const bool IsCas = D.take("cas");
  const Slot Replacement = IsCas ? D.source(Ty) : Zero;
  Instruction &First = access(D, Op::Atomic, Ty, Where, Address);
  First.Variant = D.has("exch") ? Exchanges : IsCas ? Compares : D.has("min") || D.has("max") ? Bounds : Combines;
  First.Each = IsCas ? [](Inst I, Word Old, Word B, Word C, Word) { return (Old ^ B) & I.Ty.mask() ? Old : C; }
                     : takeReduction(D, Ty);
  First.Flush = !D.take("noftz") && Ty == Type{Type::Float, 32} && Where != Space::Shared;
  First.In.append({Values[0], Replacement});
  First.Out = {Out[0]};
  for (unsigned Element = 1; Element < Count; ++Element) {
    Instruction &I = D.emit(Op::Atomic) = First;
    I.Offset += Element * Ty.bytes();
    I.In[1] = Values[Element];
    I.Out[0] = Out[Element];
  }
  skipCachePolicy(D);
}

/// Global, constant and parameter addresses are generic already.
static void convertAddress(Decoder &D) {
  const bool ToSpace = D.take("to");
  const Space Where = D.takeSpace();
  D.require(D.takeType().Bits == 64 && Where != Space::Generic);
  const Slot Out = D.target(), In = D.source(U64);
  if (Where != Space::Shared && Where != Space::Cluster && Where != Space::Local)
    return D.move(Out, In);
  const Slot Window = D.constant(address::of(Where == Space::Local ? address::Local : address::Shared));
  if (ToSpace) {
    // An address from another space must not become a valid one when it is cut to 32 bits.
    D.compute(allLanes([](Inst, Word A, Word Base, Word) {
                return (A ^ Base) >> (address::RegionShift) ? ~Word(0) >> 1 : A - Base;
              }),
              U64, Out, {In, Window});
    return;
  }
  D.compute(allLanes([](Inst, Word A, Word Base, Word) { return Base + uint32_t(A); }), U64, Out, {In, Window});
}

static Word isInSpace(Inst I, Word Address, Word, Word, Word) {
  const Word Region = Address >> address::RegionShift;
  switch (I.Where) {
  case Space::Shared:
    return Region == address::Shared && uint32_t(Address) <= address::WithinBlock;
  case Space::Cluster:
    return Region == address::Shared;
  case Space::Local:
    return Region == address::Local;
  case Space::Parameter:
    return Region == address::Parameters;
  case Space::Constant:
    return Region >= address::FirstConstant;
  default:
    return Region != address::Shared && Region != address::Local && Region < address::FirstConstant;
  }
}

static void copy(Decoder &D) {
  D.require(D.takeSpace() == Space::Global && D.takeSpace() == Space::Shared);
  const auto [To, Offset] = D.address(Space::Shared);
  const Slot From = D.addressValue(Space::Global);
  const uint64_t Size = D.immediate();
  D.require(Size == 16 || ((Size == 4 || Size == 8) && D.has("ca")));
  const bool HasPolicy = D.take("L2::cache_hint");
  Slot Read = D.constant(Size);
  if (D.operandsLeft() > HasPolicy) {
    const Term &Operand = D.operand();
    const bool Ignores = D.isPredicate(Operand);
    const Slot Given = D.source(Operand, Ignores ? Pred : U32);
    Read = !Ignores ? Given
                    : D.compute(allLanes([](Inst, Word Ignore, Word All, Word) { return Ignore & 1 ? 0 : All; }), U32,
                                D.temporary(), {Given, Read})
                          .Out[0];
  }
  if (HasPolicy)
    D.source(U64);
  Instruction &I = D.emit(Op::Copy);
  I.Where = Space::Shared;
  I.In = {To, From, Read};
  I.Offset = Offset;
  I.Index = Size;
}

/// The inputs are the destination, source, size, mbarrier and, for a multicast, the mask of ranks.
static void bulkCopy(Decoder &D) {
  if (D.take("prefetch")) {
    D.require(D.take("L2") && D.take("global"));
    const Slot From = D.addressValue(Space::Global), Size = D.source(U32);
    D.emit(Op::BulkPrefetch).In = {From, Size};
    return skipCachePolicy(D);
  }
  const bool Stores = D.take("bulk_group");
  const Space To = Stores ? Space::Global : D.take("shared::cluster") ? Space::Cluster : Space::Shared;
  const bool HasGlobal = D.take("global");
  const Space From = Stores || !HasGlobal ? Space::Shared : Space::Global;
  D.require(Stores ? HasGlobal : D.take("mbarrier::complete_tx::bytes") && (HasGlobal || To == Space::Cluster));
  D.require((To != Space::Shared && From != Space::Shared) || D.takeOne({"shared::cta", "shared"}));
  SmallVector<Slot, 4> In = {D.addressValue(To), D.addressValue(From), D.source(U32)};
  if (!Stores)
    In.push_back(D.addressValue(To));
  if (To == Space::Cluster && D.take("multicast::cluster"))
    In.push_back(D.source(U32));
  skipCachePolicy(D);
  Instruction &I = D.emit(Op::BulkCopy, From);
  I.Where = To;
  I.In = In;
}

static void asyncOperation(Decoder &D) {
  if (!D.require(D.take("async")))
    return;
  const bool Bulk = D.take("bulk");
  const Groups Kind = Bulk ? Groups::Bulk : Groups::Copies;
  if (D.take("commit_group")) {
    D.emit(Op::Commit, Kind);
  } else if (D.take("wait_group")) {
    D.emit(Op::Wait, Bulk && D.take("read") ? Groups::BulkReads : Kind).Index = D.immediate();
  } else if (Bulk) {
    bulkCopy(D);
  } else if (D.take("wait_all")) {
    D.emit(Op::Commit, Kind);
    D.emit(Op::Wait, Kind);
  } else if (D.take("mbarrier")) {
    D.require(D.take("arrive") && D.take("b64"));
    const Space Where = D.takeSpace();
    const Slot Barrier = D.addressValue(Where);
    Instruction &I = D.emit(Op::Mbarrier, D.take("noinc") ? MbarrierOp::TrackOnly : MbarrierOp::Track);
    I.Where = Where;
    I.In = {Barrier, Zero, Zero};
  } else {
    copy(D);
  }
}

static void mapAddress(Decoder &D) {
  const Space Where = D.takeSpace();
  const Type Ty = D.takeType();
  const Slot Out = D.target(), Address = D.source(Ty);
  const bool AsksRank = D.opcode() == "getctarank";
  const Slot Rank = AsksRank ? Zero : D.source(U32);
  Instruction &I = D.emit(Op::MapAddress, AsksRank);
  I.Where = Where;
  I.Out = {Out};
  I.In = {Address, Rank};
}

bool decodeMemory(Decoder &D) {
  const StringRef Name = D.opcode();
  if (Name == "ld" || Name == "ldu") {
    load(D);
  } else if (Name == "st") {
    store(D);
  } else if (Name == "multimem" && D.take("st")) {
    storeMulticast(D);
  } else if (Name == "atom" || Name == "red") {
    atomic(D);
  } else if (Name == "cvta") {
    convertAddress(D);
  } else if (Name == "isspacep") {
    const Slot Out = D.target();
    D.compute(isInSpace, Pred, Out, {D.source(U64)}).Where = D.takeSpace();
  } else if (Name == "cp") {
    asyncOperation(D);
  } else if (Name == "mapa" || Name == "getctarank") {
    mapAddress(D);
  } else if (Name == "prefetch" || Name == "prefetchu") {
    const Slot Address = D.addressValue(D.takeSpace());
    D.emit(Op::BulkPrefetch).In = {Address};
    D.require(D.takeOne({"L1", "L2", "L2::evict_last", "L2::evict_normal"}).has_value());
  } else if (Name == "createpolicy") {
    D.require(D.take("fractional") && D.take("b64"));
    D.move(D.target(), Zero);
    if (D.hasOperand())
      D.operand();
  } else {
    return false;
  }
  return true;
}

} // namespace memlift::cpu
