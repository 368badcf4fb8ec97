#include "models/scheduling/accounts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace rehearse {

Accounts::Accounts(const JobWorkload& work, const JobsRecipe& recipe)
    : work_(work), mean_life_(recipe.half_life / std::numbers::ln2), users_(work.names.size()) {
  const auto others = std::ranges::find(recipe.users, "*", &UserShare::name);
  for (int user = 0; user < work.names.size() && !recipe.users.empty(); ++user) {
    auto own = std::ranges::find(recipe.users, work.names[user], &UserShare::name);
    if (own == recipe.users.end()) own = others;
    if (own != recipe.users.end()) users_[user] = {own->share, own->quota_gpus};
    has_limits_ = has_limits_ || users_[user].quota;
  }
  for (const Qos& qos : recipe.qos)
    has_limits_ = has_limits_ || qos.max_gpus || qos.max_gpus_per_user || qos.max_jobs_per_user;
}

bool Accounts::allows(int job, int gpus) const {
  if (!has_limits_) return true;
  const auto within = [](int amount, std::optional<int> limit) { return amount <= limit.value_or(amount); };
  const int user = work_.jobs[job].user;
  if (!within(users_[user].gpus + gpus, users_[user].quota)) return false;
  const Qos* qos = work_.kind_of(job).qos;
  if (qos == nullptr) return true;
  const auto held = [&](int by) {
    const auto found = by_qos_.find({qos, by});
    return found == by_qos_.end() ? Holdings() : found->second;
  };
  return within(held(-1).gpus + gpus, qos->max_gpus) &&
         within(held(user).gpus + gpus, qos->max_gpus_per_user) &&
         within(held(user).jobs + 1, qos->max_jobs_per_user);
}

bool Accounts::could_allow(int job, int gpus) const {
  const auto within = [gpus](std::optional<int> limit) { return gpus <= limit.value_or(gpus); };
  const Qos* qos = work_.kind_of(job).qos;
  return within(users_[work_.jobs[job].user].quota) &&
         (qos == nullptr ||
          (within(qos->max_gpus) && within(qos->max_gpus_per_user) && qos->max_jobs_per_user != 0));
}

Seconds Accounts::used_by(const Account& account, Seconds now) const {
  const double decayed = -std::expm1(-((now - account.since) / mean_life_));
  return account.used * (1 - decayed) + account.gpus * mean_life_ * decayed;
}

void Accounts::change(int job, int gpus, Seconds now) {
  const int user = work_.jobs[job].user;
  if (!std::exchange(users_[user].active, true)) all_.share += users_[user].share;
  for (Account* account : {&users_[user], &all_}) {
    account->used = used_by(*account, now);
    account->since = now;
    account->gpus += gpus;
  }
  const Qos* qos = work_.kind_of(job).qos;
  if (qos == nullptr) return;
  for (const int by : {user, -1}) {
    by_qos_[{qos, by}].gpus += gpus;
    by_qos_[{qos, by}].jobs += gpus > 0 ? 1 : -1;
  }
}

double Accounts::overuse(int user, Seconds now) const {
  const Seconds total = used_by(all_, now);
  return total > Seconds() ? used_by(users_[user], now) / total * all_.share / users_[user].share : 0;
}

}  // namespace rehearse
