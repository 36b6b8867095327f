// What a result rests on besides its key: questions about the file system, each with the answer that it had.
// A stored result is used only if every question still has that answer.
#pragma once

#include "llvm/ADT/IntrusiveRefCntPtr.h"
#include "llvm/ADT/StringRef.h"

#include <map>
#include <mutex>
#include <set>

namespace llvm::vfs {
class FileSystem;
} // namespace llvm::vfs

namespace memlift::cache {

std::string digestOf(llvm::StringRef Bytes);

/// The subject of each but the last is an absolute path. Where that cannot be read, the answer is the error's number.
enum class Question : uint8_t {
  Kind,     ///< A file, a folder or something else.
  RealPath, ///< With its links followed.
  Text,     ///< A file's real path, and the digest of its bytes.
  Listing,  ///< The names in a folder.
  Program,  ///< A digest of a script. Of a large file, its size, its time and its start, which has a binary's build ID.
  Headers,  ///< Of some folders and some relative names, the real path of each file that the two give together.
};

struct Fact {
  Question Asked = Question::Kind;
  std::string Subject, Answer;
  auto operator<=>(const Fact &) const = default;
};

/// Answers each question once. Any thread may ask.
class Disk {
public:
  const std::string &answer(Question Asked, llvm::StringRef Subject);
  /// The paths in an answer to Question::Headers.
  std::set<std::string> findHeaders(const std::set<std::string> &Folders, const std::set<std::string> &Names);

private:
  std::string look(Question Asked, llvm::StringRef Subject);

  std::mutex Lock;
  std::map<std::pair<Question, std::string>, std::string> Known;
};

/// The files as this run first saw them.
Disk &diskOfRun();

/// What one computation has read so far.
struct Inputs {
  std::set<Fact> Facts;
  bool Repeatable = true;
  std::mutex Lock;
};

/// While it lives, what this thread notes goes to Into. In the end, all of that goes to the recording round it too.
class Recording {
public:
  /// With null, nothing is noted.
  explicit Recording(Inputs *Into);
  Recording(const Recording &) = delete;
  ~Recording();

  /// For a thread that does a part of this one's work. Null if nothing is being recorded.
  static Inputs *current();

private:
  Inputs *Own, *Outer;
};

void note(Fact Learnt);
/// The result rests on something that no fact describes, such as the time or a failure, and is not to be stored.
void noteUnrepeatable();
inline constexpr llvm::StringLiteral TimeMacros[] = {"__DATE__", "__TIME__", "__TIMESTAMP__"};

/// Files, with a note of everything that is asked of it. A file's digest is that of the very bytes that it gave.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> recorded(llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> Files);

} // namespace memlift::cache
