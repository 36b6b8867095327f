// The edits to a kernel's declarations and launches.
#include "rules/launch/HostText.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

constexpr size_t LineLength = 100;

size_t columnOf(const SourceText &Source, TextRange Place) {
  return Place.Begin - (Source.buffer(Place.File).rfind('\n', Place.Begin) + 1);
}

/// The words that the launch has for its bytes. Empty if it has none that can be repeated.
std::string ownBytes(const SourceText &Source, const WrittenLaunch &Launch) {
  if (Launch.What != WrittenLaunch::Configured)
    return Launch.Bytes ? Source.text(*Launch.Bytes).str() : "";
  const std::vector<Word> Words = Source.wordsOf(Launch.Block);
  const bool IsAddress = Words.front().Kind == tok::amp;
  if (Words.size() != 1U + IsAddress)
    return "";
  return formatv("{0}{1}dynamicSmemBytes", Words.back().Text, IsAddress ? "." : "->");
}

} // namespace

void addParameter(const SourceText &Source, const FunctionDecl &Declared, StringRef Parameter, EditList &Edits) {
  const auto [Type, Name] = Parameter.rsplit(' ');
  // A prototype may name its parameters in another way than the definition.
  if (llvm::any_of(Declared.parameters(), [&](const ParmVarDecl *Each) { return Each->getName() == Name; }))
    Parameter = Type;
  const std::vector<Word> Words = Source.wordsOf(Source.extent(Declared.getFunctionTypeLoc().getParensRange()));
  if (Declared.param_empty())
    return Edits.replace(Words.front().Range.upTo(Words.back().Range), Parameter);
  const TextRange First = Words[1].Range, End = Words.end()[-2].Range.back();
  const bool IsOneLine = !Source.text(First.through(End)).contains('\n');
  const std::string Margin = IsOneLine && !Source.startsLine(First) ? std::string(columnOf(Source, First), ' ')
                                                                    : Source.indentation(End).str();
  const bool Fits = columnOf(Source, End) + Parameter.size() + strlen(", ) {") <= LineLength;
  Edits.insertAfter(End, (Fits ? ", " : ",\n" + Margin) + Parameter.str());
}

void hideAddress(const SourceText &Source, const HostText &Host, EditList &Edits) {
  if (!Host.InHeader)
    return;
  const auto [Declared, Last] = *Host.InHeader;
  const std::string NewLine = "\n" + Source.indentation(startOf(Source, *Declared)).str();
  std::string Text =
      NewLine + "// Stops a cudaLaunchKernel, which would compile without the memlift::dynamic_* argument." + NewLine;
  if (const FunctionTemplateDecl *Template = Declared->getDescribedFunctionTemplate())
    Text += Source.text(*Source.range(Template->getTemplateParameters()->getSourceRange())).str() + " ";
  // A comment behind the declaration stays there.
  TextRange End = Last.back();
  if (const StringRef Rest = Source.buffer(End.File).substr(End.End).take_until(isVerticalWhitespace);
      Rest.ltrim().starts_with("//"))
    End.Begin = End.End += Rest.size();
  Edits.insertAfter(End, Text + "int " + Declared->getName().str() + "(...) = delete;");
}

std::optional<Reason> checkOwnBytes(const SourceText &Source, const HostText &Host) {
  for (const WrittenLaunch &Each : Host.Launches)
    if (!Each.BytesRepeat.value_or(false) || ownBytes(Source, Each).empty())
      return Reason{"a launch does not give its bytes in words that can be repeated; put them in a local variable",
                    Source.location(Each.Kernel), "here"};
  return std::nullopt;
}

void askForBytes(const SourceText &Source, const HostText &Host, bool HadBytes, EditList &Edits) {
  for (const WrittenLaunch &Each : Host.Launches) {
    const StringRef Kernel = Source.text(Each.Kernel);
    const std::string Own = HadBytes ? ownBytes(Source, Each) : "", AndOwn = HadBytes ? ", " + Own : "";
    if (Each.What == WrittenLaunch::Configured) {
      Edits.replace(Each.Block, formatv("memlift::launch_config({0}, {1})", Kernel, Source.text(Each.Block)).str());
      Edits.insertAfter(Each.Arguments, HadBytes ? AndOwn : ", nullptr");
      continue;
    }
    const std::string Bytes = formatv("memlift::shared_bytes({0}{1})", Kernel, AndOwn);
    if (Each.Bytes)
      Edits.replace(*Each.Bytes, Bytes);
    if (Each.What == WrittenLaunch::ArgumentArray) {
      Edits.replace(Each.Arguments, formatv("memlift::launch_arguments({0}, {1}{2}){3}", Kernel,
                                            Source.text(Each.Arguments), AndOwn, Each.Bytes ? "" : ", " + Bytes)
                                        .str());
      continue;
    }
    if (!Each.Bytes)
      Edits.insertAfter(Each.Block, ", " + Bytes);
    Edits.insertAfter(Each.Arguments, (Source.text(Each.Arguments).empty() ? "" : ", ") + (HadBytes ? Own : "{}"));
  }
}

} // namespace memlift
