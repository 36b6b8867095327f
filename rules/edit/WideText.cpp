#include "rules/edit/WideText.h"

#include "rules/analysis/Names.h"
#include "rules/edit/Expressions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

bool isEditable(const Kernel &In, const SourceText &Source, const WideCopy &Copy) {
  bool Editable = Source.start(*Copy.TestBefore).has_value();
  // Padding before a tile could push a launch that passes dynamic memory over the limit.
  for (const VarDecl *Tile : Copy.Needs.Tiles)
    Editable &=
        Tile->hasExternalStorage() || !isUnaligned(*Tile) || (!In.HasDynamicShared && Tile->getLocation().isFileID());
  for (const ShapeTest &Test : Copy.Shape)
    Editable &= !Test.Written || Source.range(*Test.Written);
  if (!Copy.Loop) {
    const TextRange Last = *Source.statement(*Copy.Sites.back().Statement);
    const StringRef Text =
        Source.text(Source.statement(*Copy.Sites.front().Statement)->through(Source.ownLines(Last).value_or(Last)));
    return Editable && !Text.contains("//") && !Text.contains("/*");
  }
  for (const Node *Fill : Copy.Fills)
    Editable &=
        cast<Expr>(Fill->Source)->getExprLoc().isFileID() && Source.range(*Fill->Place) && Source.range(*Fill->Value);
  const std::optional<TextRange> Whole = Source.statement(*Copy.Loop);
  return Editable && Whole && !Source.text(*Whole).contains('\\') && Source.range(*Copy.Header.Start) &&
         Source.range(*Copy.Loop->step().Source) && (!Copy.Header.Step || Source.range(*Copy.Header.Step));
}

std::string spellTest(const SourceText &Source, const WideCopy &Copy, const FunctionDecl &Function) {
  const QualType Type = Copy.Sites.front().Type;
  const std::string Elements = isa<SubstTemplateTypeParmType>(Type.getTypePtr())
                                   ? formatv("(16 / sizeof({0}))", spellType(Type, Function)).str()
                                   : std::to_string(WideBytes / Copy.Sites.front().Store->Size);
  SmallVector<std::string> Pointers, Tests;
  for (const VarDecl *Tile : Copy.Needs.Tiles)
    if (Tile->hasExternalStorage() && isUnaligned(*Tile))
      Pointers.push_back(Tile->getNameAsString());
  for (const ParmVarDecl *Argument : Function.parameters()) {
    if (!Copy.Needs.Arguments.contains(Argument))
      continue;
    if (Argument->getType()->isPointerType())
      Pointers.push_back(Argument->getNameAsString());
    else
      Tests.push_back(formatv("{0} % {1} == 0", Argument->getName(), Elements));
  }
  if (!Pointers.empty())
    Tests.insert(Tests.begin(), "memlift::is_aligned(" + llvm::join(Pointers, ", ") + ")");
  for (const Expr *Constant : Copy.Constants) {
    const int64_t Value = Constant->getIntegerConstantExpr(Function.getASTContext())->tryExtValue().value_or(-1);
    if (!Source.range(*Constant) || (Value != 1 && Value % (WideBytes / Copy.Sites.front().Store->Size)))
      continue;
    const std::string Test = spellOperand(Source, *Constant) + (Value == 1 ? " == 1" : " % " + Elements + " == 0");
    if (!llvm::is_contained(Tests, Test))
      Tests.push_back(Test);
  }
  for (const char Side : Copy.Needs.BlockSides)
    Tests.push_back(formatv("blockDim.{0} % {1} == 0", Side, Elements));
  for (const ShapeTest &Test : Copy.Shape) {
    static constexpr StringRef Sides[] = {"blockDim.x", "blockDim.y", "blockDim.z"};
    Tests.push_back(llvm::join(ArrayRef(Sides).take_front(Test.Sides), " * ") +
                    " == " + (Test.Written ? spellOperand(Source, *Test.Written) : std::to_string(Test.Threads)));
  }
  return Tests.empty() ? "true" : llvm::join(Tests, " && ");
}

/// Puts the loop in a lambda that takes the number of elements a copy moves.
void writeLoop(const SourceText &Source, const WideCopy &Copy, StringRef Test, StringRef Width, EditList &Edits) {
  const Node &Loop = *Copy.Loop;
  const CountedLoop &Header = Copy.Header;
  if (Copy.Spread) {
    Edits.replace(*Source.range(*Header.Start), spellOperand(Source, *Header.Start) + " * " + Width);
    Edits.replace(*Source.range(*Header.Step), spellOperand(Source, *Header.Step) + " * " + Width);
  } else {
    Edits.replace(*Source.range(*Loop.step().Source), Header.Counter->getName() + " += " + Width);
  }
  for (const Node *Fill : Copy.Fills) {
    const TextRange Place = *Source.range(*Fill->Place), Value = *Source.range(*Fill->Value);
    Edits.replace(Place.through(Value),
                  formatv("memlift::fill({0}, {1}, {2})", Width, Source.text(Place), Source.text(Value)).str());
  }

  const TextRange Whole = *Source.statement(Loop);
  const StringRef Indentation = Source.indentation(*Loop.Source);
  const std::string Level = Source.levelOf(*Loop.In->Function);
  Edits.indent(Whole, Level);
  const bool Pragma = Source.text(Whole).starts_with("#");
  const StringRef Own = Source.indentation(Whole);
  const std::string Lead = Pragma ? Indentation.substr(Own.size()).str() : "";
  const std::string Type = spellType(Copy.Sites.front().Type, *Loop.In->Function);
  Edits.insertBefore(Whole, formatv("{0}memlift::widen<{1}>({2}, [&](auto {3}) {{\n{4}{5}", Lead, Type, Test, Width,
                                    Own, Pragma && Own.empty() ? "" : Level)
                                .str());
  Edits.insertAfter(Whole, "\n" + Indentation + "});");
}

} // namespace

bool isUnaligned(const VarDecl &Tile) { return Tile.getASTContext().getDeclAlign(&Tile).getQuantity() < WideBytes; }

void alignTile(const SourceText &Source, const VarDecl &Tile, unsigned Bytes, EditList &Edits) {
  Edits.insertAfter(Source.extent(Tile.getAttr<CUDASharedAttr>()->getLocation()),
                    formatv(" __align__({0})", Bytes).str());
}

std::vector<WideCopy> planWideCopies(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites) {
  std::vector<WideCopy> Found = findWideCopies(In.Values, Sites);
  llvm::erase_if(Found, [&](const WideCopy &Copy) { return !isEditable(In, Source, Copy); });
  return Found;
}

SmallVector<const Node *> writeCopies(Program &Unit, const SourceText &Source, ArrayRef<CopySite> Sites,
                                      ArrayRef<WideCopy> Wide, CallTreeEdits &Calls, EditList &Outside) {
  for (const CopySite &Site : Sites)
    if (llvm::none_of(Wide, [&](const WideCopy &Copy) { return Copy.covers(*Site.Store); }))
      Calls.makeAsync(Site);

  SmallVector<const Node *> Swallowed;
  for (const WideCopy &Copy : Wide) {
    const CopySite &First = Copy.Sites.front();
    const FunctionDecl &Function = *First.Statement->In->Function;
    const std::string Condition = spellTest(Source, Copy, Function);
    const TextRange Place = *Source.start(*Copy.TestBefore);
    // One finding's copies share a test where they need the same one.
    const unsigned Finding = Sites.front().Store->Source->getBeginLoc().getRawEncoding();
    const std::string Test = Unit.freshName("wide", Function, formatv("{0}/{1}/{2}", Finding, Place.Begin, Condition));
    Outside.insertStatementBefore(Place, Source.indentation(*Copy.TestBefore->Source),
                                  formatv("const bool {0} = {1};", Test, Condition).str());

    if (!Copy.Loop) {
      Calls.makeAsync(First, {formatv("_run<{0}>", Copy.Sites.size()), Test});
      for (const CopySite &Site : llvm::drop_begin(Copy.Sites))
        Swallowed.push_back(Site.Statement);
      continue;
    }
    const std::string Width = Unit.freshName("width", Function, "");
    for (const CopySite &Site : Copy.Sites)
      Calls.makeAsync(Site, {"", Width});
    writeLoop(Source, Copy, Test, Width, Calls.in(*First.Statement->In));
  }
  return Swallowed;
}

} // namespace memlift
