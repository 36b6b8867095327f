#include "tool/cache/Facts.h"

#include "support/Paths.h"
#include "tool/cache/Encoding.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace llvm;

namespace memlift::cache {
namespace {

constexpr uint64_t ProgramStartBytes = 256 << 10;

thread_local Inputs *Current = nullptr;

/// A real path starts with a slash, and so is never taken for this.
std::string failureOf(std::error_code Failure) { return "!" + itostr(Failure.value()); }

std::string kindOf(sys::fs::file_type Type) { return itostr(int(Type)); }
std::string kindOf(const ErrorOr<vfs::Status> &Status) {
  return Status ? kindOf(Status->getType()) : failureOf(Status.getError());
}

std::string listingOf(StringRef Folder) {
  std::set<std::string> Names;
  std::error_code Failure;
  for (sys::fs::directory_iterator Entry(Folder, Failure, /*follow_symlinks=*/false), End; !Failure && Entry != End;
       Entry.increment(Failure))
    Names.insert(sys::path::filename(Entry->path()).str());
  return Failure ? failureOf(Failure) : "/" + join(Names, "/");
}

/// A file that has been read whole, so that it cannot change between its digest and its use.
class Snapshot : public vfs::File {
public:
  static ErrorOr<std::unique_ptr<Snapshot>> of(vfs::FileSystem &Files, const Twine &Path) {
    ErrorOr<std::unique_ptr<vfs::File>> Opened = Files.openFileForRead(Path);
    if (!Opened)
      return Opened.getError();
    ErrorOr<vfs::Status> Status = (*Opened)->status();
    if (!Status)
      return Status.getError();
    // A folder fails here, and Clang passes over it as it would have.
    auto Text = (*Opened)->getBuffer(Path, -1, /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
    if (!Text)
      return Text.getError();
    auto Result = std::make_unique<Snapshot>();
    Result->Status = vfs::Status::copyWithNewSize(*Status, (*Text)->getBufferSize());
    Result->Name = *(*Opened)->getName();
    Result->Text = std::move(*Text);
    return Result;
  }

  static std::string describe(const ErrorOr<std::unique_ptr<Snapshot>> &File) {
    if (!File)
      return failureOf(File.getError());
    // `#pragma once` takes hard links for one file, and copies for two.
    sys::fs::file_status Links;
    const bool IsLinked = !sys::fs::status((*File)->Name, Links) && Links.getLinkCount() > 1;
    return (*File)->Name + digestOf((*File)->Text->getBuffer()) +
           (IsLinked ? utostr(Links.getUniqueID().getFile()) : "");
  }

  ErrorOr<vfs::Status> status() override { return Status; }
  ErrorOr<std::string> getName() override { return Name; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine &As, int64_t, bool, bool) override {
    return MemoryBuffer::getMemBufferCopy(Text->getBuffer(), As);
  }
  std::error_code close() override { return {}; }

private:
  vfs::Status Status;
  std::string Name;
  std::unique_ptr<MemoryBuffer> Text;
};

class RecordedFiles : public vfs::ProxyFileSystem {
public:
  using ProxyFileSystem::ProxyFileSystem;

  ErrorOr<vfs::Status> status(const Twine &Path) override {
    ErrorOr<vfs::Status> Status = ProxyFileSystem::status(Path);
    note({Question::Kind, absolute(Path), kindOf(Status)});
    return Status;
  }
  bool exists(const Twine &Path) override { return bool(status(Path)); }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &Path) override {
    const ErrorOr<vfs::Status> Status = ProxyFileSystem::status(Path);
    if (Status && Status->isOther()) {
      noteUnrepeatable();
      return ProxyFileSystem::openFileForRead(Path);
    }
    ErrorOr<std::unique_ptr<Snapshot>> File = Status ? Snapshot::of(getUnderlyingFS(), Path) : Status.getError();
    note(Status ? Fact{Question::Text, absolute(Path), Snapshot::describe(File)}
                : Fact{Question::Kind, absolute(Path), kindOf(Status)});
    return File;
  }

  vfs::directory_iterator dir_begin(const Twine &Path, std::error_code &Failure) override {
    note({Question::Listing, absolute(Path), listingOf(absolute(Path))});
    return ProxyFileSystem::dir_begin(Path, Failure);
  }

  std::error_code getRealPath(const Twine &Path, SmallVectorImpl<char> &Real) override {
    const std::error_code Failure = ProxyFileSystem::getRealPath(Path, Real);
    note({Question::RealPath, absolute(Path), Failure ? failureOf(Failure) : std::string(Real.begin(), Real.end())});
    return Failure;
  }

private:
  std::string absolute(const Twine &Path) const { return absolutePath(*getCurrentWorkingDirectory(), Path.str()); }
};

std::string stampOf(StringRef Program) {
  const ErrorOr<vfs::Status> Status = vfs::getRealFileSystem()->status(Program);
  if (!Status || !Status->isRegularFile())
    return kindOf(Status);
  const auto Start =
      MemoryBuffer::getFileSlice(Program, std::min(Status->getSize(), ProgramStartBytes), 0, /*IsVolatile=*/true);
  const bool IsWhole = Start && Status->getSize() <= ProgramStartBytes;
  return digestOf(encode(Start ? (*Start)->getBuffer() : "", Status->getSize(),
                         IsWhole ? 0 : Status->getLastModificationTime().time_since_epoch().count()));
}

} // namespace

std::string digestOf(StringRef Bytes) { return toStringRef(BLAKE3::hash(arrayRefFromStringRef(Bytes))).str(); }

const std::string &Disk::answer(Question Asked, StringRef Subject) {
  std::pair Key(Asked, Subject.str());
  std::unique_lock Held(Lock);
  if (const auto Found = Known.find(Key); Found != Known.end())
    return Found->second;
  Held.unlock();
  std::string Answer = look(Asked, Subject);
  Held.lock();
  return Known.try_emplace(std::move(Key), std::move(Answer)).first->second;
}

std::string Disk::look(Question Asked, StringRef Subject) {
  vfs::FileSystem &Files = *vfs::getRealFileSystem();
  switch (Asked) {
  case Question::Kind:
    return kindOf(Files.status(Subject));
  case Question::RealPath: {
    SmallString<256> Real;
    const std::error_code Failure = Files.getRealPath(Subject, Real);
    return Failure ? failureOf(Failure) : Real.str().str();
  }
  case Question::Text:
    // To open a pipe that has taken a file's place would be to wait for ever.
    if (const ErrorOr<vfs::Status> Status = Files.status(Subject); Status && Status->isOther())
      return kindOf(Status);
    return Snapshot::describe(Snapshot::of(Files, Subject));
  case Question::Listing:
    return listingOf(Subject);
  case Question::Program:
    return stampOf(Subject);
  case Question::Headers: {
    const auto [Folders, Names] = Decoder(Subject).next<std::pair<std::set<std::string>, std::set<std::string>>>();
    std::string Found;
    for (const std::string &Path : findHeaders(Folders, Names))
      Found += encode(Path, answer(Question::RealPath, Path));
    return digestOf(Found);
  }
  }
  llvm_unreachable("every question is answered");
}

std::set<std::string> Disk::findHeaders(const std::set<std::string> &Folders, const std::set<std::string> &Names) {
  // Most pairs give nothing, which one listing of the folder shows. Some file systems ignore case.
  StringMap<std::vector<StringRef>> ByFirstStep;
  for (StringRef Name : Names)
    ByFirstStep[Name.starts_with(".") ? "" : Name.split('/').first.lower()].push_back(Name);
  const std::string File = kindOf(sys::fs::file_type::regular_file);
  std::set<std::string> Found;
  for (const std::string &Folder : Folders) {
    const auto Try = [&](const auto &Candidates) {
      for (StringRef Name : Candidates)
        if (std::string Path = absolutePath(Folder, Name); answer(Question::Kind, Path) == File)
          Found.insert(std::move(Path));
    };
    const StringRef Listing = answer(Question::Listing, Folder);
    if (Listing.starts_with("/"))
      for (StringRef Entry : split(Listing, '/'))
        Try(ByFirstStep.lookup(Entry.lower()));
    else if (sys::fs::exists(Folder))
      Try(Names);
  }
  return Found;
}

Disk &diskOfRun() {
  static Disk &Only = *new Disk;
  return Only;
}

Recording::Recording(Inputs *Into) : Own(Into), Outer(std::exchange(Current, Into)) {}

Recording::~Recording() {
  Current = Outer;
  if (!Own || !Outer || Own == Outer)
    return;
  const std::scoped_lock Held(Own->Lock, Outer->Lock);
  Outer->Facts.insert(Own->Facts.begin(), Own->Facts.end());
  Outer->Repeatable &= Own->Repeatable;
}

Inputs *Recording::current() { return Current; }

void note(Fact Learnt) {
  if (!Current)
    return;
  const std::lock_guard Held(Current->Lock);
  Current->Facts.insert(std::move(Learnt));
}

void noteUnrepeatable() {
  if (!Current)
    return;
  const std::lock_guard Held(Current->Lock);
  Current->Repeatable = false;
}

IntrusiveRefCntPtr<vfs::FileSystem> recorded(IntrusiveRefCntPtr<vfs::FileSystem> Files) {
  return Current ? makeIntrusiveRefCnt<RecordedFiles>(std::move(Files)) : std::move(Files);
}

} // namespace memlift::cache
