#pragma once

#include "scenarios/workload.hpp"

namespace rehearse {

/// Runs `work`, and adds the file and line to an `InputError` that names only a key.
template <class Function>
auto locating_errors(const Node& document, const Function& work) {
  try {
    return work();
  } catch (InputError& error) {
    if (error.place().file.empty() && !error.place().key.empty())
      error.move_to(locate(document, error.place().key));
    throw;
  }
}

Unplanned read_unplanned(const Node& document, const Catalogue& catalogue = Catalogue::standard());

/// A scenario that has been read and checked.
class Scenario {
 public:
  /// Throws `InputError` with the file, line and key. The catalogue must outlive the scenario.
  explicit Scenario(Node document, const Catalogue& catalogue = Catalogue::standard(),
                    std::optional<Grant> grant = std::nullopt);

  /// The same scenario after these `KEY=VALUE` settings.
  [[nodiscard]] Scenario with(const std::vector<std::string>& settings) const;

  [[nodiscard]] const Node& document() const { return document_; }
  [[nodiscard]] const Notes& notes() const { return notes_; }
  [[nodiscard]] const Catalogue& catalogue() const { return *catalogue_; }
  [[nodiscard]] const Workload& workload() const { return *workload_; }
  [[nodiscard]] const Cluster& cluster() const { return workload_->cluster(); }

  /// For code that is about one kind of workload. Asking for another than it `is` throws.
  template <class Kind>
  [[nodiscard]] bool is() const {
    return dynamic_cast<const Kind*>(workload_.get()) != nullptr;
  }
  template <class Kind>
  [[nodiscard]] const Kind& as() const {
    return dynamic_cast<const Kind&>(*workload_);
  }

  [[nodiscard]] const std::optional<Reliability>& reliability() const { return reliability_; }

  /// With every name and default spelled out, so that it needs no catalogue.
  [[nodiscard]] Node resolved() const;

 private:
  void read();

  Node document_;
  const Catalogue* catalogue_;
  std::optional<Grant> grant_;
  Profile profile_;
  Notes notes_;
  std::vector<Assumption> assumptions_;  ///< Those that stand.
  std::optional<Reliability> reliability_;
  std::shared_ptr<const Workload> workload_;
};

}  // namespace rehearse
