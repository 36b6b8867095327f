#include "tool/verify/gpu/Manifest.h"
#include "tool/verify/gpu/Document.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace memlift::gpu {
namespace {

constexpr size_t LongestPeriod = 4 << 20;
constexpr uint64_t LargestBuffer = uint64_t(1) << 40;
/// As Sum::Type.
constexpr StringLiteral ElementNames[] = {"f16", "bf16", "f32", "f64"};

std::string digest(StringRef Contents) { return utohexstr(xxh3_64bits(Contents), /*LowerCase=*/true, /*Width=*/16); }

/// The shortest prefix that gives Data when it is repeated.
ArrayRef<uint8_t> shortestPeriod(ArrayRef<uint8_t> Data) {
  // A prefix twice as long as the period has the same shortest period as the whole (Fine and Wilf).
  ArrayRef<uint8_t> Prefix = Data.take_front(2 * LongestPeriod);
  if (Prefix.empty())
    return Data;
  std::vector<uint32_t> Border(Prefix.size());
  for (uint32_t End = 1, Length = 0; End < Prefix.size(); ++End) {
    while (Length && Prefix[End] != Prefix[Length])
      Length = Border[Length - 1];
    Length += Prefix[End] == Prefix[Length];
    Border[End] = Length;
  }
  size_t Period = Prefix.size() - Border.back();
  return Data.drop_front(Period) == Data.drop_back(Period) ? Data.take_front(Period) : Data;
}

template <typename Range, typename Convert> json::Array arrayOf(const Range &Items, Convert ToJson) {
  return json::Array(map_range(Items, ToJson));
}

/// As Relaunch::Parameter, from its second value on.
constexpr StringLiteral ParameterNames[] = {"dynamic_shared", "dynamic_stages"};

void addHost(json::Object &Fields, StringLiteral Key, const Relaunch &Host) {
  if (Host.Gained != Relaunch::Parameter::None)
    Fields[Key] = json::Object{{"parameter", ParameterNames[size_t(Host.Gained) - 1]},
                               {"tileBytes", Host.TileBytes},
                               {"stages", Host.Stages},
                               {"room", Host.Room},
                               {"optsIn", Host.OptsIn}};
}

class Writer {
public:
  json::Value file(const BundledFile &File) {
    auto BuildJson = [&](const BuildPair &Pair) -> json::Value {
      json::Object Fields{
          {"arch", Pair.Arch}, {"original", build(Pair.Original)}, {"rewritten", build(Pair.Rewritten)}};
      if (Pair.machine() != Pair.target())
        Fields["machine"] = Pair.machine().name();
      return Fields;
    };
    auto KernelJson = [&](const BundledKernel &Kernel) -> json::Value {
      json::Object Fields{{"name", jsonText(Kernel.Name)},
                          {"original", jsonText(Kernel.OriginalSymbol)},
                          {"rewritten", jsonText(Kernel.RewrittenSymbol)},
                          {"launches", arrayOf(Kernel.Launches, [&](const Launch &Given) { return launch(Given); })}};
      for (const auto &[Index, Followers] : Kernel.Followers)
        (*(*Fields.getArray("launches"))[Index].getAsObject())["then"] = arrayOf(Followers, follower);
      for (const auto &[Index, Sums] : Kernel.Sums)
        if (json::Array Entries = sums(Sums); !Entries.empty())
          (*(*Fields.getArray("launches"))[Index].getAsObject())["sums"] = std::move(Entries);
      addHost(Fields, "originalHost", Kernel.OriginalHost);
      addHost(Fields, "rewrittenHost", Kernel.RewrittenHost);
      if (!Kernel.Variants.empty())
        Fields["variants"] = arrayOf(Kernel.Variants, [&](const BundledVariant &Each) { return variant(Each); });
      return Fields;
    };
    return json::Object{{"name", jsonText(File.Name)},
                        {"builds", arrayOf(File.Builds, BuildJson)},
                        {"kernels", arrayOf(File.Kernels, KernelJson)}};
  }

  /// Named by their contents, so that what several launches share is stored once.
  StringMap<StringRef> DataFiles;

private:
  json::Value store(StringRef Contents, StringRef Extension) {
    std::string Name = digest(Contents) + Extension.str();
    DataFiles[Name] = Contents;
    return Name;
  }

  json::Object build(const Build &Code) {
    return json::Object{{"ptx", store(Code.Ptx, ".ptx")}, {"cubin", store(Code.Cubin, ".cubin")}};
  }

  json::Value variant(const BundledVariant &Each) {
    json::Object Fields = build(*Each.Code), Sources;
    for (const auto &[Path, Text] : *Each.Sources)
      Sources[jsonText(Path).getAsString()->str()] = store(Text, ".cu");
    Fields["name"] = jsonText(Each.Name);
    Fields["symbol"] = jsonText(Each.Symbol);
    Fields["sources"] = std::move(Sources);
    addHost(Fields, "host", Each.Host);
    return Fields;
  }

  static json::Value follower(const Follower &Next) {
    json::Object Fields{{"symbol", jsonText(Next.Symbol)},
                        {"grid", json::Array{Next.Grid.X, Next.Grid.Y, Next.Grid.Z}},
                        {"block", json::Array{Next.Block.X, Next.Block.Y, Next.Block.Z}},
                        {"shared", Next.SharedBytes},
                        {"firstArgument", Next.FirstArgument}};
    addHost(Fields, "host", Next.Host);
    return Fields;
  }

  static json::Array sums(const PossibleSums &Sums) {
    json::Array Entries;
    auto Add = [&](StringRef Key, json::Value Place, Sum Kind) {
      Entries.push_back(json::Object{
          {Key, std::move(Place)}, {"element", ElementNames[size_t(Kind.Element)]}, {"unordered", Kind.Unordered}});
    };
    for (const auto &[Index, Kind] : Sums.Buffers)
      Add("buffer", Index, Kind);
    for (const auto &[Name, Kind] : Sums.Variables)
      Add("variable", jsonText(Name), Kind);
    return Entries;
  }

  static json::Array pointers(ArrayRef<Pointer> Slots) {
    return arrayOf(Slots, [](const Pointer &Slot) -> json::Value {
      return json::Object{{"at", Slot.At}, {"buffer", Slot.Buffer}, {"offset", Slot.Offset}};
    });
  }

  json::Value launch(const Launch &Given) {
    auto ArgumentJson = [](const Argument &Value) -> json::Value {
      return json::Object{{"hex", toHex(Value.Data, /*LowerCase=*/true)}, {"pointers", pointers(Value.Pointers)}};
    };
    auto BufferJson = [&](const Buffer &Memory) -> json::Value {
      json::Object Fields{{"name", jsonText(Memory.Name)},
                          {"size", Memory.Data.size()},
                          {"pattern", store(toStringRef(shortestPeriod(Memory.Data)), ".bin")},
                          {"skew", Memory.Skew},
                          {"pointers", pointers(Memory.Pointers)}};
      if (Memory.Replicas)
        Fields["replicas"] = pointers(*Memory.Replicas);
      return Fields;
    };
    auto VariableJson = [&](const Variable &Global) -> json::Value {
      return json::Object{{"name", jsonText(Global.Name)}, {"data", store(toStringRef(Global.Data), ".bin")}};
    };
    json::Object Fields{{"text", jsonText(Given.Text)},
                        {"grid", json::Array{Given.Grid.X, Given.Grid.Y, Given.Grid.Z}},
                        {"block", json::Array{Given.Block.X, Given.Block.Y, Given.Block.Z}},
                        {"shared", Given.SharedBytes},
                        {"arguments", arrayOf(Given.Arguments, ArgumentJson)},
                        {"buffers", arrayOf(Given.Buffers, BufferJson)},
                        {"variables", arrayOf(Given.Variables, VariableJson)}};
    if (const std::optional<Dim3> &Shape = Given.Cluster)
      Fields["cluster"] = json::Array{Shape->X, Shape->Y, Shape->Z};
    return Fields;
  }
};

/// One value of bundle.json. Each reader reports its failure at the value's path and returns false.
class Node {
public:
  Node(const json::Value *Value, json::Path Where, StringRef Directory)
      : Value(Value), Where(Where), Directory(Directory) {}

  Node operator[](StringRef Key) const {
    return {Value && Value->getAsObject() ? Value->getAsObject()->get(Key) : nullptr, Where.field(Key), Directory};
  }

  bool exists() const { return Value; }

  bool require(bool Holds, StringLiteral Message) const {
    if (!Holds)
      Where.report(Message);
    return Holds;
  }

  template <typename T> bool read(T &Out) const {
    return require(Value, "missing value") && fromJSON(*Value, Out, Where);
  }

  bool read(Dim3 &Out) const {
    std::vector<unsigned> Sides;
    if (!read(Sides) || !require(Sides.size() == 3, "expected three sizes"))
      return false;
    Out = {Sides[0], Sides[1], Sides[2]};
    return true;
  }

  bool read(std::optional<Target> &Out) const {
    std::string Name;
    return !exists() || (read(Name) && require((Out = Target::parse(Name)).has_value(), "expected an architecture"));
  }

  template <typename T> bool readDataFile(T &Out) const {
    std::string Name;
    if (!read(Name))
      return false;
    auto File = MemoryBuffer::getFile(pathIn(Directory, DataName + "/" + Name));
    if (!require(bool(File), "missing data file") ||
        !require(digest((*File)->getBuffer()) == sys::path::stem(Name), "damaged data file"))
      return false;
    Out.assign((*File)->getBufferStart(), (*File)->getBufferEnd());
    return true;
  }

  bool each(function_ref<bool(const Node &)> Visit) const {
    if (!require(Value && Value->getAsArray(), "expected array"))
      return false;
    for (auto [Index, Item] : enumerate(*Value->getAsArray()))
      if (!Visit({&Item, Where.index(Index), Directory}))
        return false;
    return true;
  }

private:
  const json::Value *Value;
  mutable json::Path Where;
  StringRef Directory;
};

bool readPointers(const Node &List, uint64_t OwnerBytes, size_t Buffers, std::vector<Pointer> &Out) {
  return List.each([&](const Node &Item) {
    Pointer &Slot = Out.emplace_back();
    return Item["at"].read(Slot.At) && Item["buffer"].read(Slot.Buffer) && Item["offset"].read(Slot.Offset) &&
           Item.require(OwnerBytes >= 8 && Slot.At <= OwnerBytes - 8, "pointer outside its owner") &&
           Item.require(Slot.Buffer < Buffers, "pointer to no buffer");
  });
}

bool readHost(const Node &Item, Relaunch &Out) {
  std::string Name;
  if (!Item.exists())
    return true;
  if (!Item["parameter"].read(Name) || !Item.require(is_contained(ParameterNames, Name), "unknown parameter"))
    return false;
  Out.Gained = Relaunch::Parameter(find(ParameterNames, Name) - std::begin(ParameterNames) + 1);
  return Item["tileBytes"].read(Out.TileBytes) && Item["stages"].read(Out.Stages) && Item["room"].read(Out.Room) &&
         Item["optsIn"].read(Out.OptsIn);
}

bool readSums(const Node &List, size_t Buffers, PossibleSums &Out) {
  return !List.exists() || List.each([&](const Node &Item) {
    Sum Kind;
    std::string Element, Name;
    unsigned Index = 0;
    if (!Item["element"].read(Element) || !Item.require(is_contained(ElementNames, Element), "unknown element") ||
        !Item["unordered"].read(Kind.Unordered))
      return false;
    Kind.Element = Sum::Type(find(ElementNames, Element) - std::begin(ElementNames));
    if (Item["variable"].exists())
      return Item["variable"].read(Name) && Item.require(Out.Variables.emplace(Name, Kind).second, "repeated variable");
    return Item["buffer"].read(Index) &&
           Item.require(Index < Buffers && Out.Buffers.emplace(Index, Kind).second, "repeated or missing buffer");
  });
}

bool readLaunch(const Node &Item, StoredLaunch &Out) {
  size_t Buffers = 0;
  auto CountBuffer = [&](const Node &) { return ++Buffers > 0; };
  auto ReadBuffer = [&](const Node &Entry) {
    Buffer &Memory = Out.Buffers.emplace_back();
    uint64_t &Size = Out.Sizes.emplace_back();
    return Entry["name"].read(Memory.Name) && Entry["size"].read(Size) && Entry["skew"].read(Memory.Skew) &&
           Entry["pattern"].readDataFile(Memory.Data) && Entry.require(Size <= LargestBuffer, "buffer over 1 TiB") &&
           Entry.require(!Size || !Memory.Data.empty(), "empty pattern") &&
           readPointers(Entry["pointers"], Size, Buffers, Memory.Pointers) &&
           (!Entry["replicas"].exists() ||
            readPointers(Entry["replicas"], LargestBuffer, Buffers, Memory.Replicas.emplace()));
  };
  auto ReadArgument = [&](const Node &Entry) {
    Argument &Value = Out.Arguments.emplace_back();
    std::string Hex, Raw;
    if (!Entry["hex"].read(Hex) || !Entry.require(tryGetFromHex(Hex, Raw), "expected hexadecimal bytes"))
      return false;
    Value.Data.assign(Raw.begin(), Raw.end());
    return readPointers(Entry["pointers"], Raw.size(), Buffers, Value.Pointers);
  };
  auto ReadVariable = [&](const Node &Entry) {
    Variable &Global = Out.Variables.emplace_back();
    return Entry["name"].read(Global.Name) && Entry["data"].readDataFile(Global.Data);
  };
  auto ReadFollower = [&](const Node &Entry) {
    Follower &Next = Out.Followers.emplace_back();
    return Entry["symbol"].read(Next.Symbol) && Entry["grid"].read(Next.Grid) && Entry["block"].read(Next.Block) &&
           Entry["shared"].read(Next.SharedBytes) && Entry["firstArgument"].read(Next.FirstArgument) &&
           readHost(Entry["host"], Next.Host) &&
           Entry.require(Next.FirstArgument <= Out.Arguments.size(), "no such argument");
  };
  return Item["text"].read(Out.Text) && Item["grid"].read(Out.Grid) && Item["block"].read(Out.Block) &&
         Item["shared"].read(Out.SharedBytes) &&
         (!Item["cluster"].exists() || Item["cluster"].read(Out.Cluster.emplace())) &&
         Item["buffers"].each(CountBuffer) && Item["buffers"].each(ReadBuffer) &&
         Item["arguments"].each(ReadArgument) && Item["variables"].each(ReadVariable) &&
         readSums(Item["sums"], Buffers, Out.Sums) && (!Item["then"].exists() || Item["then"].each(ReadFollower));
}

bool readBuild(const Node &Item, Build &Out) {
  return Item["ptx"].readDataFile(Out.Ptx) && Item["cubin"].readDataFile(Out.Cubin);
}

/// One build serves a variant of each of a file's kernels, so Known holds those that were read, by their data files.
bool readVariants(const Node &List, StringMap<std::shared_ptr<Build>> &Known, std::vector<BundledVariant> &Out) {
  return !List.exists() || List.each([&](const Node &Item) {
    BundledVariant Each;
    std::string Ptx, Cubin;
    if (!Item["name"].read(Each.Name) || !Item["symbol"].read(Each.Symbol) || !Item["ptx"].read(Ptx) ||
        !Item["cubin"].read(Cubin) || !readHost(Item["host"], Each.Host))
      return false;
    bool Taken = any_of(Out, [&](const BundledVariant &Other) { return Other.Name == Each.Name; });
    auto [Code, New] = Known.try_emplace(Ptx + Cubin, std::make_shared<Build>());
    Each.Code = Code->second;
    Out.push_back(Each);
    return Item.require(!Each.Name.empty() && !Taken, "variant with no name of its own") &&
           (!New || readBuild(Item, *Code->second));
  });
}

bool readFile(const Node &Item, std::vector<StoredKernel> &Out) {
  StringMap<std::shared_ptr<Build>> VariantBuilds;
  auto Builds = std::make_shared<std::vector<BuildPair>>();
  auto ReadPair = [&](const Node &Entry) {
    BuildPair &Pair = Builds->emplace_back();
    return Entry["arch"].read(Pair.Arch) && Entry["machine"].read(Pair.Machine) &&
           readBuild(Entry["original"], Pair.Original) && readBuild(Entry["rewritten"], Pair.Rewritten);
  };
  auto ReadKernel = [&](const Node &Entry) {
    StoredKernel &Kernel = Out.emplace_back();
    Kernel.Builds = Builds;
    return Item["name"].read(Kernel.File) && Entry["name"].read(Kernel.Name) &&
           Entry["original"].read(Kernel.OriginalSymbol) && Entry["rewritten"].read(Kernel.RewrittenSymbol) &&
           readHost(Entry["originalHost"], Kernel.OriginalHost) &&
           readHost(Entry["rewrittenHost"], Kernel.RewrittenHost) &&
           readVariants(Entry["variants"], VariantBuilds, Kernel.Variants) &&
           Entry["launches"].each([&](const Node &Line) { return readLaunch(Line, Kernel.Launches.emplace_back()); });
  };
  return Item["builds"].each(ReadPair) && Item["kernels"].each(ReadKernel);
}

} // namespace

std::string pathIn(StringRef Directory, const Twine &Name) {
  SmallString<256> Path(Directory);
  sys::path::append(Path, Name);
  return std::string(Path);
}

Bytes StoredLaunch::expand(size_t Buffer) const {
  Bytes Data = Buffers[Buffer].Data;
  size_t Filled = Data.size();
  Data.resize(Sizes[Buffer]);
  for (; Filled < Data.size(); Filled *= 2)
    std::copy_n(Data.begin(), std::min(Filled, Data.size() - Filled), Data.begin() + Filled);
  return Data;
}

Error writeManifest(StringRef Directory, ArrayRef<BundledFile> Files, const json::Value *Tuning) {
  Writer Bundle;
  json::Array Entries = arrayOf(Files, [&](const BundledFile &File) { return Bundle.file(File); });
  json::Object Body{{"format", FormatName}, {"files", std::move(Entries)}};
  // The manifest comes first: it marks the folder as a bundle, which a later run may replace if this one is cut short.
  if (Error Failure = writeDocument(pathIn(Directory, ManifestName), std::move(Body), Tuning))
    return Failure;
  std::string Data = pathIn(Directory, DataName);
  if (std::error_code Code = sys::fs::create_directory(Data, /*IgnoreExisting=*/true, sys::fs::all_all))
    return createFileError(Data, Code);
  for (const auto &Entry : Bundle.DataFiles) {
    auto Write = [&](raw_ostream &Out) {
      Out << Entry.second;
      return Error::success();
    };
    if (Error Failure = writeToOutput(pathIn(Data, Entry.first()), Write))
      return Failure;
  }
  return Error::success();
}

Expected<StoredBundle> readManifest(StringRef Directory) {
  std::string Path = pathIn(Directory, ManifestName);
  Expected<json::Value> Body = readDocument(Path);
  if (!Body)
    return Body.takeError();
  json::Path::Root Root("bundle");
  std::vector<StoredKernel> Kernels;
  if (Node(&*Body, Root, Directory)["files"].each([&](const Node &File) { return readFile(File, Kernels); }))
    return StoredBundle{std::move(Kernels), tuningIn(*Body)};
  return createFileError(
      Path, createStringError(toString(Root.getError()) + "; copy the whole folder again, or rerun 'memlift bundle'"));
}

} // namespace memlift::gpu
