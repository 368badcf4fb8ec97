#pragma once

#include <any>
#include <mutex>

#include "models/policy_choice.hpp"
#include "sim/process/program.hpp"
#include "sim/values/keys.hpp"

namespace rehearse {

// A kind of policy as users meet it. The line protocol, Python and docs/decisions.md all follow from its one
// declaration in this folder.

/// One of the names in a table, such as that of the policies of a kind.
template <class Table>
codec::Word names_in(const Table& table) {
  codec::Word names;
  for (const auto& row : table) names.words.emplace_back(row.name);
  return names;
}

struct FieldInfo {
  std::string name;
  std::string help;
  std::vector<FieldInfo> nested;  ///< Of each item of a list, or of a block.
};

/// Something that a policy may ask back before it answers.
struct QueryInfo {
  std::string name;
  std::string help;
  std::vector<KeyInfo> arguments;
};

struct QuestionInfo {
  std::string name;
  std::string when;
  std::vector<FieldInfo> view;
  std::vector<KeyInfo> answer;  ///< A bare value stands for the first.
  std::vector<QueryInfo> queries;
};

/// A program, or one of a client's Python callables.
struct ExternalPolicy {
  PolicyChoice choice;
  std::optional<Command> command;
  int callable = 0;
  Node parameters;

  /// For a kind whose answers depend on nothing but the view, and which plans ask again and again.
  struct Memo {
    std::mutex mutex;
    std::map<std::string, std::any> answers;
  };
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();
};

struct RegisteredPolicy {
  std::string name;
  std::string help;
  std::vector<PolicyParameter> parameters;
  bool is_users = false;
};

struct PolicyKind {
  std::string name;
  std::string keys;      ///< That choose one.
  std::string cpp_type;  ///< For `register_policy`.
  std::vector<RegisteredPolicy> registered;
  std::vector<QuestionInfo> questions;  ///< A plain callable answers the first.
  std::vector<KeyInfo> options;         ///< What a policy may say of itself at its start.
  std::vector<FieldInfo> settings;      ///< Beyond those that every kind has.
  /// Returns a `Policy` of this kind.
  std::function<std::any(const PolicyKind&, const ExternalPolicy&, const Cluster&)> start;
};

const PolicyKind& training_allocation_kind();
const PolicyKind& pipeline_schedule_kind();

const PolicyKind& rl_allocation_kind();
const PolicyKind& reallocation_kind();
const PolicyKind& sync_kind();
const PolicyKind& migration_kind();
const PolicyKind& sharing_kind();
const PolicyKind& budget_kind();

const PolicyKind& dispatch_kind();
const PolicyKind& admission_kind();
const PolicyKind& autoscaling_kind();

const PolicyKind& order_kind();
const PolicyKind& scheduler_kind();
const PolicyKind& placement_kind();
const PolicyKind& pool_choice_kind();
const PolicyKind& preemption_kind();
const PolicyKind& resizing_kind();

const PolicyKind& checkpoint_kind();
const PolicyKind& recovery_kind();

std::vector<const PolicyKind*> policy_kinds();

/// The page that lists them.
std::string decision_reference();

}  // namespace rehearse
