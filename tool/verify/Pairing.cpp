#include "tool/verify/Pairing.h"

#include "rules/cost/Occupancy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift::checking {
namespace {

/// Under -rdc, nvcc writes a file-local symbol as `__nv_static_<length>_<that many characters>_<symbol>`.
StringRef withoutFilePrefix(StringRef Symbol) {
  size_t Length = 0;
  if (StringRef Rest = Symbol; Rest.consume_front("__nv_static_") && !Rest.consumeInteger(10, Length))
    return Rest.substr(Length + 2);
  return Symbol;
}

std::string withoutLocalScopes(std::string Name) {
  static const Regex Local(R"((_INTERNAL_[^:]*|\(anonymous namespace\))::)");
  while (Local.match(Name))
    Name = Local.sub("", Name);
  return Name;
}

std::optional<Dim3> readShape(StringRef Header, StringRef Directive) {
  if (!Header.contains(Directive))
    return std::nullopt;
  Dim3 Shape;
  StringRef Rest = Header.split(Directive).second.split('\n').first;
  for (unsigned *Extent : {&Shape.X, &Shape.Y, &Shape.Z}) {
    Rest = Rest.ltrim(", \t");
    Rest.consumeInteger(10, *Extent);
  }
  return Shape;
}

void readCode(StringRef Code, Entry &Into) {
  for (const auto [Axis, Letter] : enumerate(StringRef("xyz"))) {
    Into.UsesThreadIndex[Axis] |= Code.contains(std::string("%tid.") + Letter);
    Into.UsesBlockIndex[Axis] |= Code.contains(std::string("%ctaid.") + Letter);
    Into.UsesGridSize[Axis] |= Code.contains(std::string("%nctaid.") + Letter);
  }
  Into.UsesBlockSize |= Code.contains("%ntid.");
  static const Regex Atomic("[[:space:]{;](atom|red)\\.");
  Into.UsesAtomics |= (Code.contains("atom.") || Code.contains("red.")) && Atomic.match(Code);
  static const Regex FloatAtomic("[[:space:]{;](atom|red)\\.[^[:space:]]*add[^[:space:]]*\\.b?f(16|32|64)");
  Into.AddsFloatsAtomically |= Into.UsesAtomics && FloatAtomic.match(Code);
}

Entry readEntry(StringRef Text) {
  const auto [Header, Code] = Text.split('{');
  const auto [Name, Rest] = Header.split(".entry").second.split('(');
  Entry Result{Name.trim().str()};
  for (StringRef Parameter : split(Rest.split(')').first, ',')) {
    const auto [Type, Declarator] = Parameter.trim().rsplit(' ');
    Result.Signature += (Type.split(" .ptr").first + Declarator.substr(Declarator.find('[')) + ";").str();
  }
  Result.Bounds = Header.contains(".reqntid") ? readShape(Header, ".reqntid") : readShape(Header, ".maxntid");
  readCode(Code, Result);
  return Result;
}

Entry *findEntry(ModuleSymbols &Module, StringRef Symbol, std::string (*Name)(StringRef)) {
  const std::string Wanted = Name(Symbol);
  Entry *Found = nullptr;
  for (Entry &Each : Module.Entries)
    if (Name(Each.Symbol) == Wanted && std::exchange(Found, &Each))
      return nullptr;
  return Found;
}

constexpr StringRef HeaderParameter = "memlift::dynamic_";

/// As portableName, with the parameters that a launch line gives.
std::string nameInLines(StringRef Symbol) {
  const std::string Name = portableName(Symbol);
  const auto [Own, Added] = StringRef(Name).rsplit(HeaderParameter);
  return Added.empty() ? Name : Own.take_front(Own.find_last_of(",(") + 1).rtrim(',').str() + ")";
}

/// Gives the entry the launch of its host code, and takes the parameter that this passes out of its signature.
void setHost(Entry &Kernel, Relaunch How, unsigned Arch) {
  if (How.Gained == Relaunch::Parameter::None || Kernel.Host.Gained != Relaunch::Parameter::None)
    return;
  Kernel.Host = How;
  Kernel.Host.Room = Arch < FirstAsyncArch ? 0 : How.Room;
  const size_t Previous = StringRef(Kernel.Signature).drop_back().rfind(';');
  Kernel.Signature.replace(Previous + 1, std::string::npos, Previous == StringRef::npos ? ";" : "");
}

/// As Variable::Name.
std::string variableName(StringRef Symbol) {
  const std::string Name = demangle(Symbol);
  return StringRef(Name).starts_with("_INTERNAL_") ? StringRef(Name).split("::").second.str() : Name;
}

void addVariables(const ModuleSymbols &Module, PairedKernel &Into) {
  for (const DeviceVariable &Wanted : Into.Source->Variables)
    for (const std::string &Symbol : Module.Variables)
      if (portableName(Symbol) == Wanted.Name)
        Into.VariableNames[Wanted.Name].insert(variableName(Symbol));
}

} // namespace

std::string portableName(StringRef Symbol) { return withoutLocalScopes(demangle(withoutFilePrefix(Symbol))); }

std::string displayName(StringRef Symbol) {
  std::string Mangled = withoutFilePrefix(Symbol).str();
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Mangled.c_str()) || !Demangler.isFunction())
    return Mangled;
  const std::unique_ptr<char, decltype(&std::free)> Name(Demangler.getFunctionName(nullptr, nullptr), std::free);
  return Name.get();
}

std::string nameWithoutParameters(StringRef Symbol) { return withoutLocalScopes(displayName(Symbol)); }

bool hasHeaderParameter(StringRef Symbol) {
  return Symbol.contains("7memlift") && StringRef(portableName(Symbol)).contains(HeaderParameter);
}

std::string qualifiedName(StringRef Symbol) { return StringRef(nameWithoutParameters(Symbol)).split('<').first.str(); }

cpu::Run Entry::run(const cpu::Module &Code, const Launch &Given, const cpu::Schedule &Plan) const {
  if (Host.Gained == Relaunch::Parameter::None)
    return Code.run(Symbol, Given, Plan);
  Launch Made = Given;
  Made.SharedBytes = Host.sharedBytes(Given.SharedBytes);
  Made.Arguments.push_back({Host.lastArgument(Given.SharedBytes)});
  return Code.run(Symbol, Made, Plan);
}

ModuleSymbols::ModuleSymbols(StringRef Ptx) {
  // nvcc starts each top-level declaration in column 0 and indents what is inside a function.
  std::vector<StringRef> Kernels;
  Entry Callees;
  const char *Start = nullptr;
  bool IsKernel = false;
  const auto Close = [&](const char *End) {
    if (Start && IsKernel)
      Kernels.emplace_back(Start, End - Start);
    else if (Start)
      readCode(StringRef(Start, End - Start), Callees);
  };
  for (const StringRef Line : split(Ptx, '\n')) {
    if (!Line.starts_with(".") || Line.starts_with(".file"))
      continue;
    if (Line.contains(".entry ") || Line.contains(".func ")) {
      Close(Line.data());
      Start = Line.data();
      IsKernel = Line.contains(".entry ");
    } else if (Line.contains(".global ") || Line.contains(".const ")) {
      const StringRef Declaration = Line.take_front(Line.find_first_of("[=;")).rtrim();
      Variables.push_back(Declaration.rsplit(' ').second.str());
    }
  }
  Close(Ptx.end());
  for (const StringRef Text : Kernels) {
    Entry &Made = Entries.emplace_back(readEntry(Text));
    if (!Text.contains("call"))
      continue;
    Made.UsesAtomics |= Callees.UsesAtomics;
    Made.AddsFloatsAtomically |= Callees.AddsFloatsAtomically;
    Made.UsesBlockSize |= Callees.UsesBlockSize;
    for (size_t Axis = 0; Axis < 3; ++Axis) {
      Made.UsesThreadIndex[Axis] |= Callees.UsesThreadIndex[Axis];
      Made.UsesBlockIndex[Axis] |= Callees.UsesBlockIndex[Axis];
      Made.UsesGridSize[Axis] |= Callees.UsesGridSize[Axis];
    }
  }
}

Expected<PreparedLaunch> PairedKernel::prepare(const LaunchLine &Line, Contents Fill) const {
  Expected<PreparedLaunch> Result = prepareLaunch(Line, *Source, Fill);
  if (Result)
    for (const Variable &Each : std::exchange(Result->Plain.Variables, {}))
      for (const std::string &Name : VariableNames.lookup(Each.Name))
        Result->Plain.Variables.push_back({Name, Each.Data});
  return Result;
}

Pairing::Pairing(const KernelCatalogue &Catalogue, ArrayRef<BuildPair> Builds) {
  for (const BuildPair &Each : Builds)
    Modules.emplace_back(ModuleSymbols(Each.Original.Ptx), ModuleSymbols(Each.Rewritten.Ptx));
  for (const Kernel &Source : Catalogue.Kernels) {
    PairedKernel &Paired = Kernels.emplace_back(PairedKernel{&Source});
    for (const auto &[Index, Both] : enumerate(Modules)) {
      // The two compilers can also spell a dependent parameter type differently.
      Entry *Original = findEntry(Both.first, Source.Symbol, portableName);
      if (!Original)
        Original = findEntry(Both.first, Source.Symbol, nameWithoutParameters);
      if (Index == 0)
        Paired.Original = Original;
      if (!Original && Index == 0)
        Paired.Problem = "nvcc compiled no code for this kernel; launch it or instantiate it in this file";
      if (!Original || !Paired.Problem.empty())
        continue;
      Entry *Rewritten = findEntry(Both.second, Original->Symbol, nameInLines);
      setHost(*Original, Source.Wants, Builds[Index].Arch);
      if (Rewritten && hasHeaderParameter(Rewritten->Symbol)) {
        const std::map<std::string, HostCode> &Hosts = Builds[Index].Rewritten.Hosts;
        const auto Found = Hosts.find(nameWithoutParameters(Source.Symbol));
        const HostCode Own = Found == Hosts.end() ? HostCode{Source.Wants} : Found->second;
        setHost(*Rewritten, Own.How, Builds[Index].Arch);
        Paired.Mistake = Own.Mistake;
        if (!Own.Unreadable.empty() && Own.Mistake.empty())
          Paired.Problem = "the other version's launch cannot be read from its host code: " + Own.Unreadable;
      }
      if (!Rewritten && !findEntry(Both.second, Original->Symbol, nameWithoutParameters))
        Paired.Problem = "the other version has no kernel of this name; keep the name";
      else if (!Rewritten || Rewritten->Signature != Original->Signature)
        Paired.Problem =
            "the kernel has other parameters in the other version, so one launch cannot run both; keep the signature";
      Paired.Builds.push_back({Index, Original, Rewritten});
      addVariables(Both.first, Paired);
      addVariables(Both.second, Paired);
    }
  }
  if (Modules.empty())
    return;
  for (const Entry &Each : Modules.front().first.Entries)
    if (none_of(Kernels, [&](const PairedKernel &Paired) { return Paired.Original == &Each; }) &&
        Catalogue.Declared.contains(qualifiedName(Each.Symbol)))
      Uncatalogued.push_back(&Each);
}

} // namespace memlift::checking
