#include "report/verdict.hpp"

#include <algorithm>
#include <limits>

#include "emit/literals.hpp"
#include "report/format.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace ingot::translator {
namespace {

constexpr const char* outcome_names[] = {"pass",   "mismatch", "refused",     "build_failed",
                                         "status", "crashed",  "inconclusive"};

} // namespace

void print_verdict(const Verdict& verdict, const VerifySettings& settings) {
  for (const std::string& note : verdict.notes) print_note(note);
  for (const std::string& input : verdict.bound) print_note(binding_note(input));
  const char* const subject = settings.evaluate ? "the rewritten graph" : "the generated code";
  if (verdict.outcome == Outcome::pass) {
    fmt::println("{} {} matches {}; the largest error is {:.2g}", coloured(Colour::green, "pass:"), subject,
                 verdict.reference, verdict.largest_error);
    if (verdict.costs) fmt::println("  It took {}.", to_string(*verdict.costs));
  } else if (verdict.outcome == Outcome::mismatch) {
    fmt::println("{} {} differs from {}\n{}", coloured(Colour::red, "mismatch:"), subject, verdict.reference,
                 indented(verdict.message, 2));
  } else if (verdict.outcome == Outcome::inconclusive) {
    fmt::println("{} {} matches {}, but that shows too little\n{}", coloured(Colour::red, "inconclusive:"), subject,
                 verdict.reference, indented(verdict.message, 2));
  } else {
    print_error(verdict.message);
  }
}

Json verdict_json(const std::filesystem::path& path, const Verdict& verdict) {
  Json json = {{"case", path.string()},
               {"outcome", outcome_names[size_t(verdict.outcome)]},
               {"message", verdict.message},
               {"reference", verdict.reference},
               {"largest_error", std::min(verdict.largest_error, std::numeric_limits<double>::max())},
               {"bound", verdict.bound},
               {"notes", verdict.notes}};
  if (verdict.outcome == Outcome::status) json["status"] = status_name(verdict.status);
  if (verdict.costs) json.update(costs_json(*verdict.costs));
  return json;
}

void print_verdict_line(const Json& verdict) {
  const std::string outcome = verdict["outcome"];
  std::string remark = outcome == "pass" ? text("  largest error {:.2g}", verdict["largest_error"].get<double>()) : "";
  if (const std::string reference = verdict["reference"]; !reference.empty())
    remark += text("{} against {}", remark.empty() ? " " : "", reference);
  for (const std::string input : verdict["bound"]) remark += text(", {} bound as a constant", quoted_name(input));
  if (verdict.contains("instructions")) {
    remark += "; " + to_string(BoardCosts{verdict["instructions"], verdict["flash_bytes"], verdict["ram_bytes"],
                                          verdict["stack_bytes"]});
  }
  fmt::println("{} {}{}", coloured(outcome == "pass" ? Colour::green : Colour::red, text("{:12}", outcome)),
               printable(verdict["case"]), remark);
  if (outcome != "pass") fmt::println("{}", indented(verdict["message"], 13));
  for (const std::string note : verdict["notes"]) print_note(text("{}: {}", verdict["case"].get<std::string>(), note));
}

} // namespace ingot::translator
