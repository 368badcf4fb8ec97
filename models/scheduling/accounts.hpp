#pragma once

#include <map>
#include <vector>

#include "models/scheduling/workload.hpp"

namespace rehearse {

/// What each user and each QOS holds and has used, against their shares and limits.
class Accounts {
 public:
  /// Both must outlive this.
  Accounts(const JobWorkload& work, const JobsRecipe& recipe);

  [[nodiscard]] bool has_limits() const { return has_limits_; }

  /// Whether so many more GPUs for a job keep all limits.
  [[nodiscard]] bool allows(int job, int gpus) const;

  /// The same if nobody held anything.
  [[nodiscard]] bool could_allow(int job, int gpus) const;

  /// A job starts with so many GPUs or, if they are negative, gives them back.
  void change(int job, int gpus, Seconds now);

  /// A user's part of the recent GPU time, over their part of the shares of all who have run. 1 is just their
  /// due.
  [[nodiscard]] double overuse(int user, Seconds now) const;

 private:
  struct Holdings {
    int gpus = 0;
    int jobs = 0;
  };
  struct Account {
    double share = 1;
    std::optional<int> quota;
    int gpus = 0;
    bool active = false;
    Seconds used;  // Decayed, at `since`.
    Seconds since;
  };

  [[nodiscard]] Seconds used_by(const Account& account, Seconds now) const;

  const JobWorkload& work_;
  Seconds mean_life_;
  bool has_limits_ = false;
  std::vector<Account> users_;
  Account all_{.share = 0};
  std::map<std::pair<const Qos*, int>, Holdings> by_qos_;  // And by user; -1 is all.
};

}  // namespace rehearse
