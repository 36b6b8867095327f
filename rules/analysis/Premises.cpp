#include "rules/analysis/Premises.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// What may be said of a constant short of its value, the weakest first.
SmallVector<Premise> choicesFor(const NamedConstant &Constant) {
  SmallVector<Premise> Choices;
  if (!Constant.IsTruth && Constant.Value >= 0) {
    if (!Constant.IsSize)
      Choices.push_back({Premise::Sign});
    for (int64_t Modulus = 2; Modulus <= 16 && Modulus < Constant.Value && Constant.Value % Modulus == 0; Modulus *= 2)
      Choices.push_back({Premise::Multiple, Modulus});
  }
  return Choices;
}

std::string spell(const NamedConstant &Constant, Premise Known) {
  std::string Sign = Constant.Text + (Constant.Value ? " > 0" : " >= 0");
  if (Constant.IsTruth)
    return Constant.Text;
  if (Known.What == Premise::Sign)
    return Sign;
  if (Known.What == Premise::Multiple)
    return llvm::formatv("{0}{1} % {2} == 0", Constant.IsSize ? "" : Sign + " && ", Constant.Text, Known.Modulus);
  return llvm::formatv("{0} == {1}", Constant.Text, Constant.Value);
}

Reason cannotName(const NamedConstant &Constant) {
  if (Constant.IsTruth)
    return {llvm::formatv("the rewrite holds only if {0}, which the kernel cannot say to assert it; name the types "
                          "before the kernel, outside any function",
                          Constant.Text),
            Constant.Where, "it is here"};
  return {llvm::formatv("the rewrite rests on the value of {0}, which the kernel cannot name to assert it; make "
                        "that a constant outside any function or template, in parentheses if it is a macro",
                        Constant.Text),
          Constant.Where, "it is here"};
}

} // namespace

OrReason<SmallVector<Condition, 2>> findConditions(Arithmetic &Today, Proof Holds, ArrayRef<unsigned> Kept,
                                                   bool HasResults) {
  const Constants &Names = Today.constants();
  SmallVector<Condition, 2> Conditions;
  for (const unsigned Number : Kept) {
    if (!Names[Number].CanName)
      return cannotName(Names[Number]);
    Conditions.push_back({spell(Names[Number], {Premise::Value}), Names[Number].Needs});
  }
  if (Holds(Today.forAnyBuild()))
    return Conditions;

  Premises Given;
  llvm::SetVector<unsigned> Met = Today.forAnyBuild().constantsMet();
  bool LastHeld = false;
  const auto HoldsWith = [&](const Premises &Known) {
    Arithmetic Values = Today.forBuildsWith(Known);
    LastHeld = Holds(Values);
    Met.set_union(Values.constantsMet());
    return LastHeld;
  };
  // A proof that gets further meets more of them.
  for (size_t Tried = 0;;) {
    for (const unsigned Number : Met)
      if (Names[Number].CanName)
        Given[Number] = {Premise::Value};
    if (HoldsWith(Given))
      break;
    if (std::exchange(Tried, Met.size()) != Met.size())
      continue;
    const auto *Nameless = llvm::find_if(Met, [&](unsigned Number) { return !Names[Number].CanName; });
    if (Nameless == Met.end())
      return Reason{"the rewrite is right for this build's constants, but memlift cannot state what it needs of them"};
    return cannotName(Names[*Nameless]);
  }

  for (const unsigned Number : Met.takeVector()) {
    if (!Given.erase(Number) || HoldsWith(Given))
      continue;
    const auto Suffices = [&](Premise Choice) { return Given[Number] = Choice, HoldsWith(Given); };
    const SmallVector<Premise> Choices = choicesFor(Names[Number]);
    // Most proofs that need anything need the value, which the strongest choice shows in one run.
    if (Choices.empty() || !Suffices(Choices.back()))
      Given[Number] = {Premise::Value};
    else if (llvm::none_of(ArrayRef(Choices).drop_back(), Suffices))
      Given[Number] = Choices.back();
    Conditions.push_back({spell(Names[Number], Given[Number]), Names[Number].Needs});
  }
  if (HasResults && !LastHeld)
    HoldsWith(Given);
  return Conditions;
}

} // namespace memlift
