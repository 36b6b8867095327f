// The report as GitHub Actions' workflow commands, which become annotations on a pull request.
// The runner reads every line of a job's output for commands, so no text gets here unescaped.
#include "tool/cli/Report.h"

#include "support/Paths.h"
#include "tool/ci/Excerpts.h"
#include "tool/cli/Listing.h"
#include "tool/project/Wording.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr StringLiteral InMessage = "%\r\n", InProperty = "%\r\n:,";

std::string escaped(StringRef Bytes, StringRef Special) {
  std::string Text;
  for (char Letter : asUtf8(Bytes))
    Text += Special.contains(Letter) ? "%" + toHex(StringRef(&Letter, 1)) : std::string(1, Letter);
  return Text;
}

class Annotator {
public:
  Annotator(const Report &Done, raw_ostream &Out) : Out(Out), Root(Done.root()), Sources(Done.Found.Sources) {}

  void annotate(StringRef Level, StringRef Title, const Problem &Item) {
    Out << "::" << Level << ' ';
    if (!Item.Where.File.empty())
      Out << "file=" << escaped(pathOf(Item.Where), InProperty) << ',';
    if (Item.Where.Line)
      Out << "line=" << Item.Where.Line << ',';
    if (Item.Where.Line && Item.Where.Column)
      Out << "col=" << Sources.columnOf(Item.Where) << ',';
    // The job's log shows the message alone.
    std::string Message = placeOf(Item.Where) + Item.Message;
    for (const Note &Cause : Item.Notes)
      Message += "\n" + placeOf(Cause.Where) + "note: " + Cause.Message;
    Out << "title=" << escaped(Title, InProperty) << "::" << escaped(Message, InMessage) << '\n';
  }

private:
  std::string pathOf(const Location &Where) const {
    return isWithin(Root, Where.File) ? pathFrom(Root, Where.File) : Where.File;
  }

  std::string placeOf(const Location &Where) const {
    return Where.File.empty() ? "" : pathOf(Where) + (Where.Line ? ":" + utostr(Where.Line) : "") + ": ";
  }

  raw_ostream &Out;
  std::string Root;
  ci::Excerpts Sources;
};

} // namespace

void printAnnotations(const Report &Done, const Options &Given, raw_ostream &Out) {
  Annotator Lines(Done, Out);
  for (const Finding *Site : listedFindings(Done, Given))
    Lines.annotate(Site->State == Status::Fixable && Given.Command == Options::Action::Lint ? "warning" : "notice",
                   Site->Rule, {Site->Where, messageOf(*Site), Site->Notes});
  for (const std::string &Sentence : unlistedMessages(Done, Given))
    Lines.annotate("notice", "memlift", {{}, Sentence});
  Problems Trouble = problemsAndVerdicts(Done, Given);
  for (const Problem &Warning : Trouble.Warnings)
    Lines.annotate("warning", "memlift", Warning);
  for (const Problem &Failure : Trouble.Errors)
    Lines.annotate("error", "memlift", Failure);
  // A line that starts with `::` is a command, and so is `##[` anywhere in one that does not.
  for (const std::string &Line : {Done.Summary, leftAloneMessage(Done, Given)})
    if (!Line.empty())
      Out << "memlift: " << escaped(Line, "%\r\n#") << '\n';
}

} // namespace memlift
