// Turns the statements of one routine into instructions.
// A statement is modelled only if every one of its modifiers and operands was taken by the code that decodes it, which
// cannot discard what it takes. The only modifiers that may be left over are those that isInert lists.
#pragma once

#include "tool/verify/cpu/Linker.h"

#include <deque>

namespace memlift::cpu {

constexpr Type U32{Type::Unsigned, 32}, U64{Type::Unsigned, 64}, Pred{Type::Predicate, 1};
/// The flag that `add.cc` sets.
constexpr Slot CarrySlot = FrameSlot + 1;

class Decoder {
public:
  Decoder(Linker &Link, const Routine &Source);
  Function decode();

  llvm::StringRef opcode() const { return Current->Words[0]; }
  /// Marks the statement as not modelled unless the condition holds, and returns the condition.
  bool require(bool Condition);

  bool has(llvm::StringRef Modifier) const { return llvm::is_contained(Modifiers, Modifier); }
  [[nodiscard]] bool take(llvm::StringRef Modifier);
  /// Takes the first of these modifiers that is there, and returns its place in the list.
  [[nodiscard]] std::optional<unsigned> takeOne(std::initializer_list<llvm::StringRef> Choices);
  /// Takes the first modifier that Accept returns true for.
  [[nodiscard]] bool takeIf(llvm::function_ref<bool(llvm::StringRef)> Accept);
  /// Takes the next type, which must be there.
  [[nodiscard]] Type takeType();
  [[nodiscard]] Space takeSpace();
  [[nodiscard]] std::optional<Scope> takeScope();

  size_t operandsLeft() const { return Current->Operands.size() - Used; }
  bool hasOperand() const { return operandsLeft() > 0; }
  bool isPredicate(const Term &Operand);
  const Term &operand();
  Slot source(const Term &Operand, Type Ty);
  Slot source(Type Ty) { return source(operand(), Ty); }
  Slot target(const Term &Operand);
  Slot target() { return target(operand()); }
  /// The next operand, which is a vector of Count, or may be a scalar if Count is 1.
  llvm::SmallVector<Slot, 4> sources(Type Ty, unsigned Count);
  llvm::SmallVector<Slot, 4> targets(unsigned Count);
  uint64_t immediate();
  /// The next operand, in brackets, as a base and an offset, or as their sum.
  std::pair<Slot, uint64_t> address(Space Where);
  Slot addressValue(Space Where);
  Slot constant(uint64_t Value) { return Link.constant(Value); }
  Slot temporary() { return Registers++; }

  /// The reference stays valid while further instructions are added.
  Instruction &emit(Op Code);
  template <class Kind> Instruction &emit(Op Code, Kind Variant) {
    Instruction &I = emit(Code);
    I.Variant = uint8_t(Variant);
    return I;
  }
  Instruction &compute(RowFunction Apply, Type Ty, Slot Out, llvm::ArrayRef<Slot> In);
  Instruction &compute(LaneFunction Each, Type Ty, Slot Out, llvm::ArrayRef<Slot> In);
  void move(Slot To, Slot From);
  Slot add(Slot Base, uint64_t Offset);

  Linker &Link;

private:
  struct Binding {
    Space Where = Space::Register;
    Slot Base = Zero;
    uint64_t Offset = 0, Size = 0;
    bool IsPredicate = false;
  };

  void statement(const Statement &Next);
  bool control();
  void branch(const Term &Label, std::optional<Slot> Condition, bool Negated);
  void branchTable();
  void call();
  std::vector<Extent> frameExtents(const Term &List);
  Extent allocate(const Declaration &Variable);
  std::optional<Binding> bind(const Declaration &Variable);
  std::optional<Binding> resolve(llvm::StringRef Name);
  std::optional<Slot> special(llvm::StringRef Name);
  llvm::ArrayRef<Term> elements(unsigned Count);
  template <class Table> const typename Table::mapped_type *findInScope(const Table &Names, llvm::StringRef Name) const;

  Function Result;
  Body Parsed;
  std::deque<Instruction> Code;
  llvm::DenseMap<Body::ScopedName, Binding> Bindings;
  std::vector<size_t> LabelBranches; ///< Branches whose Index is still a statement's.
  Slot Registers = CarrySlot + 1;

  const Statement *Current = nullptr;
  llvm::SmallVector<llvm::StringRef, 6> Modifiers;
  size_t Used = 0;
  bool Modelled = true;
  std::string Lacking; ///< What is not modelled, if it is not the instruction itself.
};

// Each returns false if the opcode is none of its own.
bool decodeInteger(Decoder &D, Type Ty);
bool decodeReal(Decoder &D, Type Ty);
bool decodeSelection(Decoder &D);
bool decodeConversion(Decoder &D);
bool decodeMemory(Decoder &D);
bool decodeSynchronisation(Decoder &D);
bool decodeMatrix(Decoder &D);

/// The operation of an `atom`, `red` or `redux`, taken from the modifiers. It gets the old value, then the operands.
LaneFunction takeReduction(Decoder &D, Type Ty);
uint64_t addReals(const Instruction &I, uint64_t A, uint64_t B, uint64_t, uint64_t);
/// Makes a sum or difference multiply one of its two operands by Factor first, with one rounding.
void fuseInto(Instruction &Sum, unsigned Operand, Slot Factor);

bool fallsThrough(const Instruction &I);
/// Puts the code in the order in which a warp should run it, and drops what cannot be reached.
void layOutBlocks(std::deque<Instruction> &Code);
/// Recognises what several instructions mean together: a guess before an atomic, or the copy of a structure.
void markIdioms(std::deque<Instruction> &Code, Slot Registers);
/// Fuses the multiplies and adds that ptxas would.
void fuseProducts(std::deque<Instruction> &Code, Slot Registers);
/// Lets registers that live within one run of straight code share rows, and returns how many rows are needed.
uint32_t packRegisters(std::deque<Instruction> &Code, Slot Registers);
std::vector<Slot> findUndefinedRows(const std::deque<Instruction> &Code, uint32_t Rows);

/// For cheap and common operations: all lanes at once, in a loop that the compiler can vectorise.
template <class Operation> RowFunction allLanes(Operation) {
  return [](const Instruction &I, Row &Out, const Inputs &In, Mask) {
    const Row &A = *In[0], &B = *In[1], &C = *In[2];
    Row Result;
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
      Result[Lane] = Operation()(I, A[Lane], B[Lane], C[Lane]);
    Out = Result;
  };
}

} // namespace memlift::cpu
