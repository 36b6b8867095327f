#include "rules/tiles/WideText.h"

#include "rules/analysis/Slice.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Pruning.h"
#include "rules/model/Captures.h"
#include "rules/model/Names.h"
#include "rules/tiles/BlockIndices.h"
#include "rules/tiles/Halos.h"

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
        Tile->hasExternalStorage() || !isUnaligned(*Tile) || (!In.HasUnseenShared && Tile->getLocation().isFileID());
  if (Copy.Form == WideCopy::Run) {
    const TextRange Last = *Source.statement(*Copy.Sites.back().Statement);
    const StringRef Text =
        Source.text(Source.statement(*Copy.Sites.front().Statement)->through(Source.ownLines(Last).value_or(Last)));
    return Editable && !Text.contains("//") && !Text.contains("/*");
  }
  for (const Node *Fill : Copy.Fills)
    Editable &=
        cast<Expr>(Fill->Source)->getExprLoc().isFileID() && Source.range(*Fill->Place) && Source.range(*Fill->Value);
  for (const Node *Statement : Copy.Statements) {
    const std::optional<TextRange> Whole = Source.statement(*Statement);
    Editable &=
        Whole && !Source.text(*Whole).contains('\\') && !checkLambdaBody(*Statement->Source, *Statement->In->Function);
  }
  if (!Editable)
    return false;
  if (Copy.Form != WideCopy::Block)
    return Source.range(*Copy.Header.Start) && Source.range(*Copy.Statements[0]->step().Source) &&
           (!Copy.Header.Step || Source.range(*Copy.Header.Step));
  // A directive could change what a repeated declaration means, or name a variable that moves into the lambda.
  const Node &First =
      Copy.Repeated.empty() ? *Copy.Statements.front() : *declarationOf(In.Model, *Copy.Repeated.front(), Copy.frame());
  const llvm::StringSet<> &Hidden = hiddenNamesIn(Copy.frame());
  for (const Node *Statement : Copy.Statements)
    if (const auto *Declared = dyn_cast<DeclStmt>(Statement->Source))
      Editable &= llvm::all_of(Declared->decls(), [&](const Decl *Each) {
        return isa<VarDecl>(Each) && !Hidden.contains(cast<VarDecl>(Each)->getName());
      });
  return Editable &&
         !Source.findDirective(
             Source.extent({First.Source->getBeginLoc(), Copy.Statements.back()->Source->getEndLoc()})) &&
         llvm::all_of(Copy.Repeated, [&](const VarDecl *Variable) {
           return Variable->getLocation().isFileID() &&
                  Source.statement(*declarationOf(In.Model, *Variable, Copy.frame())) &&
                  Source.range({Variable->getLocation(), Variable->getEndLoc()});
         });
}

/// A pipeline declares the alignment of the tiles that it gives stages.
std::string spellTest(const WideCopy &Copy, const FunctionDecl &Function, bool InStages) {
  const CopySite &First = Copy.Sites.front();
  const std::string Elements = Copy.HasNamedType
                                   ? formatv("(16 / sizeof({0}))", spellTypeOf(*First.Store->Place, Copy.frame())).str()
                                   : std::to_string(WideBytes / First.Store->Size);
  SmallVector<std::string> Pointers, Tests;
  for (const VarDecl *Tile : Copy.Needs.Tiles)
    if (Tile->hasExternalStorage() && isUnaligned(*Tile) && !InStages)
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
  for (const Condition &Each : Copy.Constants)
    if (!Each.Text.empty())
      Tests.push_back(Each.Text);
  for (const char Side : Copy.Needs.BlockSides)
    Tests.push_back(formatv("blockDim.{0} % {1} == 0", Side, Elements));
  for (const ShapeTest &Test : Copy.Shape) {
    static constexpr StringRef Sides[] = {"blockDim.x", "blockDim.y", "blockDim.z"};
    Tests.push_back(llvm::join(ArrayRef(Sides).take_front(Test.Sides), " * ") + " == " + Test.Threads.Text);
  }
  return Tests.empty() ? "true" : llvm::join(Tests, " && ");
}

class WideWriter {
public:
  WideWriter(Program &Unit, const SourceText &Source, const KernelModel &Model, ArrayRef<WideCopy> Wide,
             CallTreeEdits &Calls, EditList &Outside, const LoaderText *Loader)
      : Unit(Unit), Source(Source), Model(Model), Wide(Wide), Calls(Calls), Outside(Outside), Loader(Loader) {}

  /// One finding's copies share a test where they need the same one.
  void run(unsigned Finding, ArrayRef<StridedLoop> Unrolled) {
    dropDeclarations();
    SmallVector<std::string, 2> Conditions, Tests;
    // A site's text takes in what has been inserted at its start. So the sites go first, and the lambdas last.
    for (const WideCopy &Copy : Wide) {
      const FunctionDecl &Function = *Copy.frame().Function;
      Conditions.push_back(spellTest(Copy, Function, Loader != nullptr));
      Tests.push_back(Unit.freshName(
          "wide", Function, formatv("{0}/{1}/{2}", Finding, Source.start(*Copy.TestBefore)->Begin, Conditions.back())));
      if (Copy.Form == WideCopy::Run)
        Calls.makeAsync(Copy.Sites.front(), {formatv("_run<{0}>", Copy.Sites.size()), Tests.back()});
      else
        for (const CopySite &Site : Copy.Sites)
          Calls.makeAsync(Site, {"", widthIn(Copy)});
    }
    for (const auto &[Copy, Test, Condition] : llvm::zip(Wide, Tests, Conditions)) {
      const bool InHost = Loader && Loader->Loop->In == &Copy.frame();
      (InHost ? Outside : Calls.in(Copy.frame()))
          .insertStatementBefore(*Source.start(*Copy.TestBefore), Source.indentation(*Copy.TestBefore->Source),
                                 formatv("const bool {0} = {1};", Test, Condition).str());
    }
    writeLoops(Unrolled, Tests);
    for (const auto &[Copy, Test] : llvm::zip(Wide, Tests)) {
      writeFills(Copy);
      if (isInLambda(Copy))
        writeLambda(Copy, Test, widthIn(Copy));
      else if (Copy.Form == WideCopy::Run)
        for (const Node *Statement : llvm::drop_begin(Copy.Statements))
          remove(*Statement, false);
    }
  }

private:
  static bool isInLambda(const WideCopy &Copy) { return Copy.Form != WideCopy::Run && Copy.Form != WideCopy::HaloLoop; }

  std::string widthIn(const WideCopy &Copy) { return Unit.freshName("width", *Copy.frame().Function, ""); }

  void writeLoops(ArrayRef<StridedLoop> Unrolled, ArrayRef<std::string> Tests) {
    SmallVector<LoopCall> Loops;
    for (const StridedLoop &Each : Unrolled) {
      const auto *Round =
          llvm::find_if(Wide, [&](const WideCopy &Copy) { return isInLambda(Copy) && Copy.contains(*Each.Loop); });
      Loops.push_back({.Strided = Each,
                       .Head = formatv("memlift::unrolled<{0}, {1}>({2}", Each.Trips, spellTypeOf(*Each.Header.Counter),
                                       Round == Wide.end() ? "" : widthIn(*Round) + ", "),
                       .IsIndented = Round != Wide.end()});
    }
    for (const auto &[Copy, Test] : llvm::zip(Wide, Tests))
      if (Copy.Form == WideCopy::HaloLoop)
        Loops.push_back({.Strided = *matchStridedLoop(Model, Source, *Copy.Statements.front()),
                         .Head = formatv("memlift::widen_halo<{0}>({1}, {2}, ", spellTypeOf(*Copy.Header.Counter), Test,
                                         Copy.tile().getName()),
                         .Parameters = "auto " + widthIn(Copy) + ", "});
    writeLoopCalls(Source, Loops, Calls);
  }

  void writeFills(const WideCopy &Copy) {
    for (const Node *Fill : Copy.Fills) {
      const TextRange Place = *Source.range(*Fill->Place), Value = *Source.range(*Fill->Value);
      Calls.in(Copy.frame())
          .replace(
              Place.through(Value),
              formatv("memlift::fill({0}, {1}, {2})", widthIn(Copy), Source.text(Place), Source.text(Value)).str());
    }
  }

  bool isInLoader(const Node &Statement) const {
    return Loader && Loader->Loop->In == Statement.In && Loader->Loop->contains(Statement);
  }

  EditList &editsFor(const Node &Statement) {
    return Loader && Loader->Loop->In == Statement.In && !isInLoader(Statement) ? Outside : Calls.in(*Statement.In);
  }

  void remove(const Node &Statement, bool WithComments) {
    if (isInLoader(Statement))
      Loader->Statements.remove(&Statement);
    else
      editsFor(Statement).removeStatement(*Source.statement(Statement), WithComments);
  }

  /// Whether any code that will remain names the variable itself, and not its repetition.
  bool isStillNamed(const Decl &Variable, const Node &Declaration) const {
    SmallVector<const Stmt *> Except = {Declaration.Source}, Users;
    for (const Node *Gone : Dropped)
      Except.push_back(Gone->Source);
    for (const WideCopy &Copy : Wide)
      if (llvm::is_contained(Copy.Repeated, &Variable))
        for (const Node *Statement : Copy.Statements)
          Except.push_back(Statement->Source);
    if (!isInLoader(Declaration))
      Users.push_back(Declaration.Parent->Source);
    else
      for (const Node *Statement : Declaration.Parent->Children)
        if (Loader->Statements.contains(Statement) && !llvm::is_contained(Except, Statement->Source))
          Users.push_back(Statement->Source);
    return llvm::any_of(Users, [&](const Stmt *User) {
      return llvm::any_of(mentionsIn(User, Except), [&](const Mention &Use) { return Use.Decl == &Variable; });
    });
  }

  /// nvcc would warn of the variables that only their repetitions took the place of.
  void dropDeclarations() {
    std::map<unsigned, const Node *, std::greater<>> LastFirst;
    llvm::SmallPtrSet<const Decl *, 8> Repeated;
    for (const WideCopy &Copy : Wide)
      for (const VarDecl *Variable : Copy.Repeated) {
        const Node &Declaration = *declarationOf(Model, *Variable, Copy.frame());
        LastFirst[Declaration.Index] = &Declaration;
        Repeated.insert(Variable);
      }
    for (const Node *Declaration : llvm::make_second_range(LastFirst)) {
      const auto Declared = cast<DeclStmt>(Declaration->Source)->decls();
      const auto IsUnused = [&](const Decl *Each) {
        return Repeated.contains(Each) && !isStillNamed(*Each, *Declaration);
      };
      const llvm::StringSet<> &Hidden = hiddenNamesIn(*Declaration->In);
      if (llvm::all_of(Declared, [&](const Decl *Each) {
            return IsUnused(Each) && !Hidden.contains(cast<VarDecl>(Each)->getName());
          })) {
        Dropped.insert(Declaration);
        remove(*Declaration, true);
      } else if (llvm::any_of(Declared, IsUnused)) {
        editsFor(*Declaration).insertBefore(*Source.statement(*Declaration), "MEMLIFT_MAYBE_UNUSED ");
      }
    }
  }

  Snippet repeatDeclarations(const WideCopy &Copy, const BlockIndices &Indices, StringRef Indentation) {
    const auto IsRepeated = [&](const Decl *Each) {
      return llvm::is_contained(Copy.Repeated, Each) && !llvm::is_contained(Indices.Passed, Each);
    };
    Snippet Lines;
    for (const VarDecl *Variable : llvm::make_filter_range(Copy.Repeated, IsRepeated)) {
      const Node &Declaration = *declarationOf(Model, *Variable, Copy.frame());
      const auto Declared = cast<DeclStmt>(Declaration.Source)->decls();
      if (!llvm::all_of(Declared, IsRepeated)) {
        const bool Plain = isa<BuiltinType>(Variable->getType().getTypePtr());
        const std::string Type = (Plain ? "const " : "") + spellTypeOf(*Variable);
        Lines += formatv("{0}{1} {2};\n", Indentation, Type,
                         Source.text(*Source.range({Variable->getLocation(), Variable->getEndLoc()})))
                     .str();
      } else if (Variable == *Declared.begin()) {
        const bool WithComments = Dropped.contains(&Declaration) && Commented.insert(&Declaration).second;
        Lines += movedStatement(Source, EditList(Source), *Source.statement(Declaration), Indentation, WithComments);
      }
    }
    return renamed(Lines, Indices.Names);
  }

  /// Puts the statements in a lambda that takes the number of elements a copy moves.
  void writeLambda(const WideCopy &Copy, StringRef Test, const std::string &Width) {
    EditList &Edits = Calls.in(Copy.frame());
    const Node &First = *Copy.Statements.front();
    const CountedLoop &Header = Copy.Header;
    if (Copy.Form == WideCopy::SpreadLoop) {
      Edits.replace(*Source.range(*Header.Start), spellOperand(Source, *Header.Start) + " * " + Width);
      Edits.replace(*Source.range(*Header.Step), spellOperand(Source, *Header.Step) + " * " + Width);
    } else if (Copy.Form == WideCopy::OwnLoop) {
      Edits.replace(*Source.range(*First.step().Source), Header.Counter->getName() + " += " + Width);
    }

    const auto IsMoved = [&](const VarDecl &Each) {
      return Dropped.contains(declarationOf(Model, Each, Copy.frame()));
    };
    const BlockIndices Indices =
        Copy.Form == WideCopy::Block ? nameIndices(Unit, Source, Model, Copy, IsMoved) : BlockIndices();
    for (const Node *Statement : Copy.Statements)
      rename(Source, *Source.statement(*Statement), Indices.Names, Edits);

    // A loader copies each statement by itself, so an edit between two would be lost.
    const std::string Level = Source.levelOf(*First.In->Function);
    for (const Node *Statement : Copy.Statements) {
      const TextRange Text = *Source.statement(*Statement);
      Edits.indent(Text, Level);
      if (Statement == &First || !Source.startsLine(Text))
        continue;
      if (!isInLoader(*Statement))
        Edits.indent({Text.File, Source.commentsAbove(Text).Begin - 1, Text.Begin + 1}, Level);
      else if (!Source.text(Text).starts_with("#"))
        Edits.insertBefore(Text, Level);
    }
    const TextRange Whole = *Source.statement(First);
    const std::string Indentation = Source.indentation(*First.Source).str();
    const bool Pragma = Source.text(Whole).starts_with("#");
    const StringRef Own = Source.indentation(Whole);
    const std::string Type = spellTypeOf(*Copy.Sites.front().Store->Place, Copy.frame());
    const std::string Call = Copy.Form == WideCopy::Block
                                 ? formatv("{0}<{1}, {2}>({3}, [&](auto {4}, {5})", Indices.Function, Type, Copy.Axes,
                                           Test, Width, Indices.Parameters)
                                       .str()
                                 : formatv("widen<{0}>({1}, [&](auto {2})", Type, Test, Width).str();
    Edits.insertBefore(
        Whole, Snippet((Pragma ? StringRef(Indentation).substr(Own.size()) : "") + "memlift::" + Call + " {\n") +
                   repeatDeclarations(Copy, Indices, Indentation + Level) + Own + (Pragma && Own.empty() ? "" : Level));
    // A comment behind the last statement stays with it, where the text is not copied into a loader.
    TextRange Last = *Source.statement(*Copy.Statements.back());
    if (const std::optional<TextRange> Lines = Source.ownLines(Last); Lines && !isInLoader(First))
      Last.End += Source.text(Last.upTo(Lines->back())).rtrim().size();
    Edits.insertAfter(Last, "\n" + Indentation + "});");
  }

  Program &Unit;
  const SourceText &Source;
  const KernelModel &Model;
  ArrayRef<WideCopy> Wide;
  CallTreeEdits &Calls;
  EditList &Outside;
  const LoaderText *Loader;
  llvm::SmallPtrSet<const Node *, 4> Dropped, Commented;
};

OrReason<WideCopy> planHalo(Kernel &In, const SourceText &Source, const Node &Loop, ArrayRef<CopySite> Sites,
                            ArrayRef<WideCopy> Others) {
  OrReason<WideCopy> Copy = widenHalo(In.Values, Loop, Sites);
  if (!Copy)
    return Copy;
  if (const OrReason<StridedLoop> Header = matchStridedLoop(In.Model, Source, Loop); !Header)
    return Header.reason();
  if (!isEditable(In, Source, *Copy))
    return Reason{"a macro hides a part of its copy loop"};
  if (std::optional<Reason> Why = checkHaloTile(In, Source, *Copy, bytesAddedByHalos(Others)))
    return *Why;
  return Copy;
}

} // namespace

std::vector<WideCopy> planWideCopies(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites, bool InStages) {
  std::vector<WideCopy> Found = findWideCopies(In.Values, Sites, InStages);
  llvm::erase_if(Found, [&](const WideCopy &Copy) { return !isEditable(In, Source, Copy); });
  return Found;
}

std::optional<Reason> addHaloLoops(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites,
                                   std::vector<WideCopy> &Wide) {
  llvm::MapVector<const Node *, SmallVector<CopySite, 2>> ByLoop;
  for (const CopySite &Site : Sites) {
    const Node *Loop = matchTileElement(*Site.Store) ? Site.Store->enclosingLoop() : nullptr;
    const auto Meets = [&](const WideCopy &Copy) {
      return Copy.contains(*Loop) || Loop->contains(*Copy.Statements[0]);
    };
    if (Loop && Site.Store->Size < WideBytes && llvm::none_of(Wide, Meets))
      ByLoop[Loop].push_back(Site);
  }
  const size_t Before = Wide.size();
  std::optional<Reason> FirstWhy;
  for (const auto &[Loop, Inside] : ByLoop) {
    if (OrReason<WideCopy> Copy = planHalo(In, Source, *Loop, Inside, Wide))
      Wide.push_back(std::move(*Copy));
    else if (!FirstWhy)
      FirstWhy = Copy.reason();
  }
  if (Wide.size() > Before)
    return std::nullopt;
  return FirstWhy.value_or(Reason{"it has no loop of narrow cp.async copies to a 'tile[y][x]'"});
}

void writeCopies(Program &Unit, const SourceText &Source, const KernelModel &Model, ArrayRef<CopySite> Sites,
                 ArrayRef<WideCopy> Wide, CallTreeEdits &Calls, EditList &Outside, const LoaderText *Loader,
                 ArrayRef<StridedLoop> Unrolled) {
  for (const CopySite &Site : Sites)
    if (llvm::none_of(Wide, [&](const WideCopy &Copy) { return Copy.covers(*Site.Store); }))
      Calls.makeAsync(Site);
  if (!Sites.empty())
    WideWriter(Unit, Source, Model, Wide, Calls, Outside, Loader)
        .run(Sites.front().Store->Source->getBeginLoc().getRawEncoding(), Unrolled);
}

} // namespace memlift
