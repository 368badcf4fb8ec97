#pragma once

#include <variant>

#include "scenarios/catalogue.hpp"
#include "scenarios/jobs/reader.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/rl/reader.hpp"
#include "scenarios/training_reader.hpp"

namespace rehearse {

/// Runs `work`, and adds the file and line to an `InputError` that names only a key.
template <class Function>
auto locating_errors(const Node& document, const Function& work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (!error.place().file.empty() || error.place().key.empty()) throw;
    throw InputError(locate(document, error.place().key), error.problem());
  }
}

/// A scenario's keys, before its layout has to be valid.
struct Unplanned {
  Blocks blocks;
  Constants constants;
  Profile profile;  ///< What its own profiles give.
  Notes notes;
};

Unplanned read_unplanned(const Node& document, const Catalogue& catalogue = Catalogue::standard());

/// A scenario that has been read and checked.
class Scenario {
 public:
  /// Throws `InputError` with the file, line and key. The catalogue must outlive the scenario.
  explicit Scenario(Node document, const Catalogue& catalogue = Catalogue::standard());

  /// The same scenario after these `KEY=VALUE` settings.
  [[nodiscard]] Scenario with(const std::vector<std::string>& settings) const;

  [[nodiscard]] const Node& document() const { return document_; }
  [[nodiscard]] const Notes& notes() const { return notes_; }
  [[nodiscard]] const Constants& constants() const;
  [[nodiscard]] const Cluster& cluster() const;
  [[nodiscard]] const Catalogue& catalogue() const { return *catalogue_; }

  /// A scenario has `jobs`, or `rl`, or else the `job` and `plan` of training. Asking for another throws.
  [[nodiscard]] bool is_jobs() const { return std::holds_alternative<PlannedJobs>(work_); }
  [[nodiscard]] const PlannedJobs& jobs() const { return std::get<PlannedJobs>(work_); }
  [[nodiscard]] bool is_rl() const { return std::holds_alternative<PlannedRl>(work_); }
  [[nodiscard]] const PlannedRl& rl() const { return std::get<PlannedRl>(work_); }
  [[nodiscard]] const TrainingJob& job() const { return std::get<PlannedTraining>(work_).job; }
  [[nodiscard]] const StepPlan& plan() const { return std::get<PlannedTraining>(work_).plan; }

  /// The GPUs that have work.
  [[nodiscard]] std::vector<int> gpus() const {
    return is_rl() ? rl().plan.gpus_in_use() : plan().layout.gpus;
  }
  [[nodiscard]] const std::optional<Reliability>& reliability() const { return reliability_; }

  /// With every name and default spelled out, so that it needs no catalogue.
  [[nodiscard]] Node resolved() const;

 private:
  using Work = std::variant<PlannedTraining, PlannedRl, PlannedJobs>;

  Work read();

  Node document_;
  const Catalogue* catalogue_;
  Profile profile_;
  Notes notes_;
  std::vector<Assumption> assumptions_;  ///< Those that stand.
  std::optional<Reliability> reliability_;
  Work work_;
};

}  // namespace rehearse
