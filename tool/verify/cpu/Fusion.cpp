// nvcc leaves some multiplies and adds apart, such as those of `c - a * b`, and lets ptxas fuse them. That changes the
// result, so a rewrite that only moves one of them can. ptxas fuses a product if all its uses are sums in the same run
// of straight code. Of two products in one sum it takes one with no other use, and then the first.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {
namespace {

class Fuser {
public:
  Fuser(std::deque<Instruction> &Code, Slot Registers) : Code(Code), Values(Registers), Runs(Code.size()) {
    for (const Instruction &I : Code)
      if (I.Code == Op::Branch)
        Runs[I.Index] = 1;
    uint32_t Run = 0;
    for (const auto &[Pc, I] : enumerate(Code)) {
      Runs[Pc] = Run += Runs[Pc];
      Run += I.Code == Op::Branch || I.Code == Op::Call || I.Part == Fusible::Subroutine;
      for (const Slot Source : I.In)
        if (!(Source & ConstantBit))
          Values[Source].Reads.push_back(Pc);
      for (const Slot Target : I.Out)
        Values[Target].Writes.push_back(Pc);
    }
  }

  void run() {
    for (const bool OnlyLone : {true, false})
      for (const Instruction &I : Code)
        for (unsigned Operand = 0; Operand < 2 && isSum(I); ++Operand)
          if (const std::optional<uint32_t> Product = productIn(I.In[Operand]))
            tryToFuse(*Product, OnlyLone);
  }

private:
  struct Value {
    SmallVector<uint32_t, 2> Reads, Writes;
    bool Refused = false;
  };
  /// A sum, and which of its operands is the product.
  using Use = std::pair<uint32_t, unsigned>;

  static bool isSum(const Instruction &I) { return I.Part == Fusible::Sum || I.Part == Fusible::Difference; }
  static bool passesOn(const Instruction &I) { return I.IsMove || I.Part == Fusible::Negation; }

  std::optional<uint32_t> productIn(Slot Register) const {
    for (uint32_t Later = Code.size(); !(Register & ConstantBit) && Values[Register].Writes.size() == 1;) {
      const uint32_t Pc = Values[Register].Writes[0];
      if (Code[Pc].Part == Fusible::Product)
        return Pc;
      if (!passesOn(Code[Pc]) || Pc >= std::exchange(Later, Pc))
        break;
      Register = Code[Pc].In[0];
    }
    return std::nullopt;
  }

  /// Returns false if the value that From makes has any other use.
  bool findSums(uint32_t From, const Instruction &Product, SmallVectorImpl<Use> &Sums) const {
    for (SmallVector<uint32_t> Left = {From}; !Left.empty();) {
      const uint32_t Made = Left.pop_back_val();
      const Slot Register = Code[Made].Out[0];
      if (Values[Register].Writes.size() != 1)
        return false;
      for (const uint32_t Pc : Values[Register].Reads) {
        const Instruction &I = Code[Pc];
        if (Pc <= Made || Runs[Pc] != Runs[From])
          return false;
        if (passesOn(I))
          Left.push_back(Pc);
        else if (isSum(I) && I.Ty == Product.Ty && I.Flush == Product.Flush && productIn(I.In[0]) != productIn(I.In[1]))
          Sums.emplace_back(Pc, I.In[1] == Register);
        else
          return false;
      }
    }
    return true;
  }

  bool changesBetween(Slot Register, uint32_t First, uint32_t Last) const {
    if (Register & ConstantBit)
      return false;
    const auto *Next = upper_bound(Values[Register].Writes, First);
    return Next != Values[Register].Writes.end() && *Next < Last;
  }

  /// The product becomes a move of one factor, which negations then act on, and its sums multiply by the other.
  void tryToFuse(uint32_t Pc, bool OnlyLone) {
    Instruction &Product = Code[Pc];
    Value &Result = Values[Product.Out[0]];
    if (Result.Refused || (OnlyLone && Result.Reads.size() > 1))
      return;
    SmallVector<Use> Sums;
    Result.Refused = !findSums(Pc, Product, Sums);
    if (Result.Refused || (OnlyLone && Sums.size() > 1))
      return;
    const uint32_t Last = max_element(Sums)->first;
    if (changesBetween(Product.In[1], Pc, Last))
      std::swap(Product.In[0], Product.In[1]);
    Result.Refused = changesBetween(Product.In[1], Pc, Last);
    if (Result.Refused)
      return;
    for (const auto &[Sum, Operand] : Sums)
      fuseInto(Code[Sum], Operand, Product.In[1]);
    Product.Part = Fusible::No;
    Product.Each = nullptr;
    Product.Apply = allLanes([](const Instruction &, uint64_t Factor, uint64_t, uint64_t) { return Factor; });
  }

  std::deque<Instruction> &Code;
  std::vector<Value> Values;
  std::vector<uint32_t> Runs; ///< By instruction, the number of its run of straight code.
};

} // namespace

void fuseProducts(std::deque<Instruction> &Code, Slot Registers) {
  if (any_of(Code, [](const Instruction &I) { return I.Part == Fusible::Product; }))
    Fuser(Code, Registers).run();
}

} // namespace memlift::cpu
