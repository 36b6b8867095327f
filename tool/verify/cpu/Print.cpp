// `printf` and `assert`, which PTX has as calls to vprintf and __assertfail.
#include "tool/verify/cpu/Machine.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

#include <cstdio>

using namespace llvm;

namespace memlift::cpu {

constexpr size_t MaxString = 4096, MaxPrintedBytes = 16 << 20;

std::optional<uint64_t> Machine::readArgument(uint64_t Address, unsigned Size, unsigned Lane) {
  Place At;
  Taint Doubts;
  ++Overhead;
  if (!locate(Space::Generic, Address, Size, Size, Access::Read, Lane, At))
    return std::nullopt;
  const uint64_t Value = read(At, Size, Lane, Doubts);
  return !Doubts || use(Doubts, "is printed") ? std::optional(Value) : std::nullopt;
}

std::string Machine::readString(uint64_t Address, unsigned Lane) {
  std::string Text = Address ? "" : "(null)";
  while (Address && Text.size() < MaxString) {
    const char Next = readArgument(Address++, 1, Lane).value_or(0);
    if (!Next)
      break;
    Text += Next;
  }
  return Text;
}

std::string Machine::format(StringRef Format, uint64_t Arguments, unsigned Lane) {
  auto Next = [&](unsigned Size) {
    Arguments = alignTo(Arguments, Size) + Size;
    return readArgument(Arguments - Size, Size, Lane).value_or(0);
  };
  std::string Text;
  auto Append = [&](const std::string &Conversion, auto Value) {
    char Piece[MaxString];
    if (std::snprintf(Piece, sizeof Piece, Conversion.c_str(), Value) > 0)
      Text += Piece;
  };
  while (!Result.Failure && Text.size() < MaxPrintedBytes) {
    const size_t Start = Format.find('%'), End = Format.find_first_not_of("#0- +123456789.hlzjt", Start + 1);
    Text += Format.take_front(Start);
    if (Start == StringRef::npos || End == StringRef::npos)
      break;
    const StringRef Whole = Format.slice(Start, End + 1), Flags = Whole.drop_back().rtrim("hlzjt");
    const char Letter = Whole.back();
    const bool Long = Whole.drop_back().find_first_of("lzjt") != StringRef::npos;
    Format = Format.drop_front(End + 1);
    // The format is the kernel's, so only conversions that are rebuilt here, with short widths, reach snprintf.
    const bool Plain = Flags.size() <= 8 && Flags.find_first_of("hlzjt") == StringRef::npos;
    if (Letter == '%')
      Text += '%';
    else if (Plain && StringRef("diuxXo").contains(Letter))
      Append(
          (Flags + "ll" + Twine(Letter)).str(),
          static_cast<long long>(
              Long ? Next(8) : extend(Next(4), {Letter == 'd' || Letter == 'i' ? Type::Signed : Type::Unsigned, 32})));
    else if (Plain && StringRef("fFeEgGaA").contains(Letter))
      Append((Flags + Twine(Letter)).str(), asDouble(Next(8)));
    else if (Plain && Letter == 'c')
      Append((Flags + "c").str(), int(Next(4)));
    else if (Plain && Letter == 's')
      Append((Flags + "s").str(), readString(Next(8), Lane).c_str());
    else if (Letter == 'p')
      Text += "0x" + utohexstr(Next(8), true);
    else
      fail(Kind::Unmodelled, "the printf conversion '" + Whole + "' is not modelled");
  }
  return Text;
}

bool Machine::print(const Instruction &I) {
  const Signature &Site = K.Calls[I.Index];
  for (const unsigned Lane : Lanes{P->Members}) {
    auto Argument = [&](unsigned Index) {
      return support::endian::read64le(&W->Locals[Lane][P->Frame + Site.Parameters[Index].Offset]);
    };
    const std::string First = readString(Argument(0), Lane);
    if (I.as<CallKind>() == CallKind::Assert)
      return fail(Kind::Trap, threadName(thread(Lane)) + " fails the assertion '" + First + "'");
    Result.Printed.push_back(format(First, Argument(1), Lane));
    PrintedBytes += Result.Printed.back().size() + sizeof(std::string);
    if (PrintedBytes > MaxPrintedBytes)
      fail(Kind::Unmodelled, "the kernel prints more than " + Twine(MaxPrintedBytes >> 20) + " MB");
    if (Result.Failure)
      return false;
  }
  return true;
}

} // namespace memlift::cpu
