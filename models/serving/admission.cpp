#include "models/serving/admission.hpp"

namespace rehearse {
namespace {

bool admit_all(const AdmissionView& /*view*/) { return true; }

bool admit_to_short_queues(const AdmissionView& view) {
  return view.priority > 0 || view.waiting < 1L * view.settings.max_waiting * view.replicas;
}

// The queue may take half of the target. The rest is for the request's own prefill, and for chance.
bool admit_in_time(const AdmissionView& view) {
  const Seconds wait(static_cast<double>(view.waiting) / view.requests_per_s);
  return 2 * wait <= view.targets.ttft.value_or(kNever);
}

}  // namespace

std::vector<AdmissionPolicy> built_in_policies(std::type_identity<AdmissionPolicy> /*kind*/) {
  return {
      {"all", "Every request waits for its turn.", admit_all, {true}},
      {"queue-limit",
       "Refuses a request if max_waiting wait for each replica, unless its priority is above 0.",
       admit_to_short_queues},
      {"early-reject", "Refuses a request whose first token would be late (Mooncake).", admit_in_time},
  };
}

}  // namespace rehearse
