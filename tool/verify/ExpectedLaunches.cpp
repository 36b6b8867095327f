#include "tool/verify/ExpectedLaunches.h"

#include "tool/verify/catalogue/Reader.h"
#include "tool/verify/launch/Given.h"

using namespace clang;

namespace memlift {
namespace checking {
namespace {

using LaunchesByKernel = llvm::DenseMap<const FunctionDecl *, std::vector<ExpectedLaunch>>;

std::optional<ExpectedLaunch::Shape> shapeOf(const std::optional<Dim3> &Shape) {
  return Shape ? std::optional(ExpectedLaunch::Shape{Shape->X, Shape->Y, Shape->Z}) : std::nullopt;
}

/// The line fits the kernel, so each alias leads to a buffer.
ExpectedLaunch::Argument argumentOf(const LaunchLine &Line, const Kernel &Target, size_t Index) {
  const Term &Given = Line.Arguments[Index];
  const DataType &Type = *Target.Parameters[Index].Type;
  if (Given.What == Term::Kind::Alias)
    return argumentOf(Line, Target, Given.Count);
  if (Type.What == DataType::Kind::Pointer && Given.makesBuffer())
    return {.Bytes = Given.Count * Type.Element->Size};
  if (Type.What == DataType::Kind::Bool)
    return {.Value = Given.Value.real() != 0};
  return {.Value = Type.isInteger() ? std::optional(Given.Value.Integer) : std::nullopt};
}

void addLines(const FoundKernels &Found, KernelCatalogue &Catalogue, LaunchesByKernel &Into) {
  for (const auto &[First, Lines] : soundLaunches(Catalogue))
    for (const GivenLaunch &Given : Lines) {
      // An alias counts the arguments of the whole sequence.
      LaunchLine Whole{.Arguments = Given.Line.Arguments};
      Kernel Joined{.Parameters = First->Parameters};
      const auto AddLast = [&](const Kernel &Target, const LaunchLine &Line) {
        ExpectedLaunch Made{shapeOf(Line.Grid), shapeOf(Line.Block), Line.SharedBytes};
        for (const size_t Index : llvm::seq(Whole.Arguments.size() - Line.Arguments.size(), Whole.Arguments.size()))
          Made.Arguments.push_back(argumentOf(Whole, Joined, Index));
        Into[Found.Definitions.begin()[&Target - Catalogue.Kernels.data()].first].push_back(std::move(Made));
      };
      AddLast(*First, Given.Line);
      for (const LaterLaunch &Later : Given.Then) {
        appendLaunch(Later, Whole, Joined);
        AddLast(*Later.Target, Later.Line);
      }
    }
}

void addSites(const ASTContext &Context, const Calls &All, LaunchesByKernel &Into) {
  for (const auto &[Target, Sites] : readLaunchSites(Context, All))
    for (const LaunchSite &Site : Sites) {
      ExpectedLaunch &Made = Into[Target].emplace_back(shapeOf(Site.Grid), shapeOf(Site.Block),
                                                       std::max<int64_t>(Site.SharedBytes.value_or(0), 0));
      for (const auto &[Value, Formal] : llvm::zip(Site.Arguments, Target->parameters()))
        Made.Arguments.push_back({Formal->getType()->isIntegralOrEnumerationType() ? Value : std::nullopt});
    }
}

} // namespace
} // namespace checking

LaunchSource readExpectedLaunches(ASTContext &Context, Preprocessor &Macros) {
  KernelCatalogue Catalogue;
  checking::Layouts Types(Context, Catalogue.Types);
  const checking::FoundKernels Found = checking::findKernels(Context, Catalogue);
  checking::readComments(Context, Macros, Types, Catalogue);
  checking::LaunchesByKernel All;
  if (!Catalogue.Comments.empty()) {
    checking::readKernels(Context, Found, Types, /*Restrict=*/false, Catalogue);
    checking::addLines(Found, Catalogue, All);
  }
  checking::addSites(Context, Found.AllCalls, All);
  return [All = std::move(All)](const FunctionDecl &Kernel) { return All.lookup(Kernel.getCanonicalDecl()); };
}

} // namespace memlift
