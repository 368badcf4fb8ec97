#pragma once

#include "models/training/plan.hpp"
#include "scenarios/catalogue.hpp"

namespace rehearse {

/// A scenario that has been read and checked.
class Scenario {
 public:
  /// Throws `InputError` with the file, line and key. The catalogue must outlive the scenario.
  explicit Scenario(Node document, const Catalogue& catalogue = Catalogue::standard());

  /// The same scenario after these `KEY=VALUE` settings.
  [[nodiscard]] Scenario with(const std::vector<std::string>& settings) const;

  [[nodiscard]] const Node& document() const { return document_; }
  [[nodiscard]] const TrainingJob& job() const { return job_; }
  [[nodiscard]] const StepPlan& plan() const { return plan_; }
  [[nodiscard]] const Notes& notes() const { return notes_; }

  /// With every name and default spelled out, so that it needs no catalogue.
  [[nodiscard]] Node resolved() const;

  /// Runs `work`, and adds the file and line to an `InputError` that names only a key.
  template <class Work>
  [[nodiscard]] auto locating_errors(const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      if (!error.place().file.empty() || error.place().key.empty()) throw;
      throw InputError(locate(document_, error.place().key), error.problem());
    }
  }

 private:
  TrainingJob read_job();

  Node document_;
  const Catalogue* catalogue_;
  Profile profile_;
  Notes notes_;
  TrainingJob job_;
  StepPlan plan_;
};

}  // namespace rehearse
