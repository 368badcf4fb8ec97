#pragma once

#include "scenarios/importers/draft.hpp"
#include "scenarios/importers/formula/evaluate.hpp"
#include "scenarios/importers/tables/table.hpp"

namespace rehearse {

/// Thrown for a setting whose value only running the script would tell.
struct Unsettled : std::exception {
  explicit Unsettled(std::string setting) : name(std::move(setting)) {}
  std::string name;
};

/// Works out the values that a table writes, from a draft's settings and keys.
class TableValues {
 public:
  /// Both must outlive this.
  TableValues(const FormatTable& table, Draft& job) : draft(job), table_(table) {}

  /// Of a literal, a formula, a text with formulas, a block of cases, or a block or list of these.
  Node of(const Node& written);
  Node of(const Expression& formula);

  /// Refuses the setting, and says how `--set` can stand in for it.
  [[noreturn]] void refuse(const Unsettled& unsettled) const;

  Draft& draft;
  std::string key;                       ///< That is being worked out.
  std::map<std::string, Node> terms;     ///< Those that rules have set.
  const Node* other_scenario = nullptr;  ///< Its keys stand in for the draft's,
  const Node* first_scenario = nullptr;  ///< and have `changed` if they differ from these.

 private:
  Node of_name(const std::string& name);
  Node of_call(const Expression& call);
  Node of_cases(const Node& cases);
  Node of_one_case(const Node& subject, const Node& cases);
  Node of_each_case(const Node& subject, const Node& cases);
  Node first_settled(const Expression& call);

  const FormatTable& table_;
  bool takes_list_ = false;
};

/// Calls one of the functions that need more than a formula can say; see functions.cpp.
Node call_function(const Expression& call, TableValues& values);

}  // namespace rehearse
