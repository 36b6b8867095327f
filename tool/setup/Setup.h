// The commands that read no CUDA.
// In: a rule, a folder or a shell. Out: that rule's manual, that project's set-up, or that shell's completion.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace memlift {

/// The Markdown page of a rule, given by its full name.
llvm::StringRef rulePage(llvm::StringRef Rule);

/// For text that is read outside the manual: each link to another of its pages becomes plain words.
std::string withoutRelativeLinks(std::string Markdown);

/// The page's first sentence, on one line and without its links.
std::string ruleSummary(llvm::StringRef Rule);

/// Prints the page of Rule, which may leave out `memlift-`. If Rule is empty, it lists the rules.
llvm::Error explain(llvm::StringRef Rule, llvm::raw_ostream &Out);

/// Writes those of a project's set-up files that Folder lacks, and says what became of each. An empty Folder is the
/// working directory. After a file that cannot be written, it goes on with the others.
llvm::Error init(llvm::StringRef Folder, llvm::raw_ostream &Out);

/// Prints a completion script for the commands and options that are registered with llvm::cl. What a value completes
/// to follows from its name in the help: `a|b|c` lists the choices, DIR and FOLDER are folders, FILE, PATH and OTHER
/// are files, RULE is a rule, and REF is a branch or a tag.
llvm::Error completion(llvm::StringRef Shell, llvm::raw_ostream &Out);

} // namespace memlift
