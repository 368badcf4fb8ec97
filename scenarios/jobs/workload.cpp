#include "scenarios/jobs/workload.hpp"

#include "scenarios/keys/keys.hpp"
#include "scenarios/whole_run/reader.hpp"

namespace rehearse {

void QueueWorkload::settle(const Scenario& scenario, std::optional<Reliability>& reliability,
                           Notes& notes) const {
  if (!reliability) return;
  settle_reliability(*reliability, *scenario.document().find("reliability"), shared_cluster.nodes(), true,
                     notes);
  if (reliability->spot) refuse("reliability.spot", "a shared cluster has fixed nodes; remove this");
  if (reliability->policy() != Recovery::replace && reliability->policy() != Recovery::wait)
    refuse(reliability->spares > 0 ? "reliability.spares" : "reliability.recovery",
           "a job that fails goes back to the queue; use recovery: replace or wait, without spares");
  if (reliability->checkpoint.policy != "periodic")
    refuse("reliability.checkpoint.policy",
           "a queue spreads its jobs' saves evenly; give this in a listed job's own reliability");
  if (reliability->seeds != Reliability().seeds)
    notes.emplace_back("reliability.seeds has no effect on jobs; use compare, or sweep the seed.");
}

// Its jobs' own blocks stay as they were written, and so does what those may refer to.
Node QueueWorkload::resolved(const Scenario& scenario) const {
  Node document = scenario_keys().write({.cluster = scenario.cluster(),
                                         .seed = scenario.cluster().seed,
                                         .reliability = scenario.reliability(),
                                         .jobs = recipe});
  for (const char* key : {"model", "assumptions", "profiles", "catalogue"}) {
    document.erase(key);
    if (const Node* written = scenario.document().find(key)) document.put(key, *written);
  }
  if (Node* list = document.find("jobs")->find("list")) {
    for (Node& job : list->children) {
      const Node* training = job.find("training");
      if (training != nullptr && has_run_length(*training)) job.erase("steps");
    }
  }
  return document;
}

}  // namespace rehearse
