// The report as a SARIF 2.1.0 log. Section numbers are those of the OASIS standard.
#include "tool/cli/Report.h"

#include "support/Paths.h"
#include "tool/ci/Excerpts.h"
#include "tool/cli/Listing.h"
#include "tool/project/Wording.h"
#include "tool/setup/Setup.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using json::Array;
using json::Object;

namespace memlift {
namespace {

constexpr StringLiteral
    Schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
    RootName = "SRCROOT";

/// A brace would start a placeholder (3.11.5), and `table[i](0)` would be a link (3.11.6). Other brackets stay as they
/// are, since a viewer only takes the backslashes out of what could be a link.
std::string messageString(StringRef Bytes, bool Markdown = false) {
  bool LooksLinked = !Markdown && Bytes.contains("](");
  std::string Text;
  for (char Letter : asUtf8(Bytes)) {
    if (Letter == '{' || Letter == '}')
      Text += Letter;
    else if (LooksLinked && StringRef("[]\\").contains(Letter))
      Text += '\\';
    Text += Letter;
  }
  return Text;
}

Object message(StringRef Text) { return Object{{"text", messageString(Text)}}; }

Object ruleDescriptor(StringRef Rule) {
  std::string Summary = ruleSummary(Rule);
  Object Help = message(Summary + " `memlift explain " + Rule.str() + "` prints the manual.");
  Help["markdown"] = messageString(withoutRelativeLinks(rulePage(Rule).str()), /*Markdown=*/true);
  return Object{{"id", Rule},
                {"shortDescription", message(Summary)},
                {"fullDescription", message(Summary)},
                {"help", std::move(Help)},
                {"defaultConfiguration", Object{{"level", "warning"}}},
                {"properties", Object{{"tags", Array{"performance"}}}}};
}

class Log {
public:
  Log(const Report &Done, const Options &Given)
      : Done(Done), Given(Given), Root(Done.root()), Sources(Done.Found.Sources) {}

  Object run() {
    Array Rules;
    for (StringRef Rule : ruleNames())
      Rules.push_back(ruleDescriptor(Rule));
    Object Run{
        {"tool",
         Object{{"driver", Object{{"name", "memlift"}, {"version", MEMLIFT_VERSION}, {"rules", std::move(Rules)}}}}},
        {"originalUriBaseIds",
         Object{{RootName, Object{{"uri", "file://" + percentEncoded(StringRef(Root).rtrim('/')) + "/"}}}}},
        {"columnKind", "utf16CodeUnits"},
        {"defaultEncoding", "utf-8"},
        {"results", results()},
        {"invocations", Array{invocation()}},
        {"properties", Object{{"summary", asUtf8(Done.Summary)},
                              {"leftAlone", Done.leftAlone()},
                              {"leftForNoGain", Done.leftForNoGain()},
                              {"baselined", Done.Baselined.size()}}}};
    // Without a category of its own, each shard's upload would replace the last one's.
    if (const ci::Shard &Share = Given.Ci.Share; Share.Count > 1)
      Run["automationDetails"] = Object{{"id", formatv("memlift/shard-{0}-of-{1}/", Share.Index, Share.Count).str()}};
    return Run;
  }

private:
  Array results() {
    // Of sites that are alike, the baseline holds the first, and the others keep their numbers.
    for (const Finding &Site : Done.Baselined)
      fingerprint(Site);
    // They are numbered by place, so that no fingerprint depends on a prediction.
    DenseMap<const Finding *, std::string> Prints;
    for (const Finding &Site : Done.Found.Findings)
      if (Site.State == Status::Fixable || Given.Missed)
        Prints[&Site] = fingerprint(Site);
    Array Results;
    for (const Finding *Site : listedFindings(Done, Given))
      Results.push_back(result(*Site, Prints.at(Site)));
    return Results;
  }

  std::string fingerprint(const Finding &Site) {
    ci::SiteKey Key = Sources.keyOf(Site, Root);
    StringRef State = Site.State == Status::Fixable ? "" : "missed";
    std::string Hash = utohexstr(xxh3_64bits(join_items('\n', Key.File, Key.Kernel, Key.Rule, Key.Code, State)),
                                 /*LowerCase=*/true, /*Width=*/16);
    return Hash + ":" + utostr(++Occurrences[Hash]);
  }

  Object result(const Finding &Site, const std::string &Print) {
    Object Place = location(Site.Where);
    Place["logicalLocations"] = Array{Object{{"fullyQualifiedName", asUtf8(Site.Kernel)}, {"kind", "function"}}};
    Object Properties{{"status", statusName(Site.State)}};
    if (const Prediction *Gain = predictionOf(Site))
      Properties["prediction"] = predictionJson(*Gain);
    Object Result{
        {"ruleId", Site.Rule},
        {"ruleIndex", find(ruleNames(), Site.Rule) - ruleNames().begin()},
        {"level", Site.State == Status::Fixable && Given.Command == Options::Action::Lint ? "warning" : "note"},
        {"message", message(messageOf(Site))},
        {"locations", Array{std::move(Place)}},
        // GitHub's code scanning reads it only under its own name.
        {"partialFingerprints", Object{{"memliftSite/v1", Print}, {"primaryLocationLineHash", Print}}},
        {"properties", std::move(Properties)}};
    Array Related;
    for (const auto &[Index, Cause] : enumerate(Site.Notes)) {
      Object Remark = location(Cause.Where);
      Remark["id"] = Index;
      Remark["message"] = message(Cause.Message);
      Related.push_back(std::move(Remark));
    }
    if (!Related.empty())
      Result["relatedLocations"] = std::move(Related);
    if (auto Fix = Done.Fixes.find(&Site); Fix != Done.Fixes.end())
      Result["fixes"] = Array{fix(Fix->second)};
    return Result;
  }

  Object fix(const ci::Suggestion &Offer) {
    Array Changes;
    for (const auto &[File, Edits] : Offer.ByFile) {
      bool Binary = !json::isUTF8(Sources.textOf(File)) ||
                    any_of(Edits, [](const Edit &Change) { return !json::isUTF8(Change.Text); });
      Array Replacements;
      for (const Edit &Change : Edits)
        Replacements.push_back(Binary ? byteReplacement(Change) : textReplacement(Change));
      Changes.push_back(Object{{"artifactLocation", artifact(File)}, {"replacements", std::move(Replacements)}});
    }
    std::string What = Offer.Sites == 1
                           ? "Rewrite this site"
                           : formatv("Rewrite the {0} sites that rest on one new layout together", Offer.Sites).str();
    return Object{{"description", message(What + " (not yet checked: `memlift fix` compiles and checks a rewrite)")},
                  {"artifactChanges", std::move(Changes)}};
  }

  Object textReplacement(const Edit &Change) {
    ci::Position Start = Sources.positionOf(Change.File, Change.Offset),
                 End = Sources.positionOf(Change.File, Change.Offset + Change.Length);
    return Object{{"deletedRegion", Object{{"startLine", Start.Line},
                                           {"startColumn", Start.Column},
                                           {"endLine", End.Line},
                                           {"endColumn", End.Column}}},
                  {"insertedContent", Object{{"text", Change.Text}}}};
  }

  /// With the encoding unknown, only bytes say what is meant.
  static Object byteReplacement(const Edit &Change) {
    return Object{{"deletedRegion", Object{{"byteOffset", Change.Offset}, {"byteLength", Change.Length}}},
                  {"insertedContent", Object{{"binary", encodeBase64(Change.Text)}}}};
  }

  Object invocation() {
    Problems Trouble = problemsAndVerdicts(Done, Given);
    Array Notifications;
    for (const Problem &Failure : Trouble.Errors)
      Notifications.push_back(notification("error", Failure));
    for (const Problem &Warning : Trouble.Warnings)
      Notifications.push_back(notification("warning", Warning));
    for (const std::string &Sentence : unlistedMessages(Done, Given))
      Notifications.push_back(notification("note", {{}, Sentence}));
    return Object{{"executionSuccessful", Trouble.Errors.empty()},
                  {"exitCode", Done.exitCode()},
                  {"toolExecutionNotifications", std::move(Notifications)}};
  }

  /// A notification has no related locations, so its notes join its message.
  Object notification(StringRef Level, const Problem &Failure) {
    std::string Text = Failure.Message;
    for (const Note &Cause : Failure.Notes)
      Text += "\n" + (Cause.Where.Line ? shownPath(Cause.Where.File) + ":" + utostr(Cause.Where.Line) + ": " : "") +
              "note: " + Cause.Message;
    Object Result{{"level", Level}, {"message", message(Text)}};
    if (!Failure.Where.File.empty())
      Result["locations"] = Array{location(Failure.Where)};
    return Result;
  }

  Object location(const Location &Where) {
    if (Where.File.empty())
      return {};
    Object Physical{{"artifactLocation", artifact(Where.File)}}, Region{{"startLine", Where.Line}};
    if (Where.Line && Where.Column)
      Region["startColumn"] = Sources.columnOf(Where);
    if (Where.Line)
      Physical["region"] = std::move(Region);
    return Object{{"physicalLocation", std::move(Physical)}};
  }

  Object artifact(const std::string &File) const {
    if (!isWithin(Root, File))
      return Object{{"uri", "file://" + percentEncoded(File)}};
    return Object{{"uri", percentEncoded(pathFrom(Root, File))}, {"uriBaseId", RootName}};
  }

  const Report &Done;
  const Options &Given;
  std::string Root;
  ci::Excerpts Sources;
  StringMap<unsigned> Occurrences;
};

} // namespace

void printSarif(const Report &Done, const Options &Given, raw_ostream &Out) {
  json::OStream Writer(Out, /*IndentSize=*/2);
  Writer.object([&] {
    Writer.attribute("version", "2.1.0");
    Writer.attribute("$schema", Schema);
    Writer.attributeArray("runs", [&] { Writer.value(Log(Done, Given).run()); });
  });
  Out << '\n';
}

} // namespace memlift
