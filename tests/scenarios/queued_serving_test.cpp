// A service in a queue, beside jobs that use what it frees.

#include "tests/support/serving.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kNightAndDay =
    "{replicas: {tp: 1}, requests: {duration: 20 min, per_s: 20, daily: {levels: [1, 20], period: 20 min}, "
    "prompt_tokens: 6000, output_tokens: 20}, targets: {ttft: 5 s}, autoscaling: {policy: by-load, "
    "cool_down: 1 min, start_time: 10 s}}";

Result beside_service(const std::string& other, const Settings& settings = {}, const Settings& others = {}) {
  return replayed(
      with({fmt::format("list=[{{name: chat, gpus: 16, serving: {}}}, {}]", kNightAndDay, other)}, settings),
      with({"model=llama-3.1-8b"}, others));
}

const Result& service_of(const Result& queue) { return table_of(queue, "jobs").results.at(0); }

}  // namespace

TEST_CASE("a job runs on the GPUs that a service frees, and gives them back") {
  const Result alone = simulate(small_serving().with({fmt::format("serving={}", kNightAndDay)}));
  const Result queue = beside_service("{name: batch, gpus: 8, duration: 15 min}");
  CHECK(service_of(queue)["ttft_mean_s"] == alone["ttft_mean_s"]);
  CHECK(column_of(queue, "end_s", "jobs").at(0) == near(alone["duration_s"]));
  CHECK(queue["lent_gpu_hours"] == near(16 * alone["duration_s"] / 3600 - alone["gpu_hours"]));
  CHECK(column_of(queue, "start_s", "jobs").at(1) ==
        near(120));  // It shrinks after 90 s, and has drained a period later.
  CHECK(queue["preemptions"] >= 1);
  CHECK(column_of(queue, "end_s", "jobs").at(1) > alone["duration_s"]);
  CHECK(column_of(queue, "end_s", "jobs").at(1) < alone["duration_s"] + 8 * 60);
}

TEST_CASE("lending works under every backfill, and gives nothing to a job that cannot be stopped") {
  for (const char* backfill : {"none", "first-fit", "easy", "conservative"}) {
    const std::string policy = fmt::format("backfill={}", backfill);
    const Result mixed = beside_service("{name: short, gpus: 4, duration: 2 min}",
                                        {policy, "generate={count: 60, load: 0.7, duration: {mean: 3 min}}"});
    CHECK_MESSAGE(mixed["job_count"] == 62, backfill);
    CHECK(column_of(beside_service("{name: short, gpus: 4, duration: 2 min}", {policy}), "start_s", "jobs")
              .at(1) <= 120);
    const Result firm = beside_service("{name: firm, gpus: 8, duration: 2 min, qos: firm}",
                                       {policy, "qos=[{name: firm, preemptible: false}]"});
    CHECK(column_of(firm, "start_s", "jobs").at(1) == column_of(firm, "end_s", "jobs").at(0));
  }
}

TEST_CASE("a service is not preempted, and a fault takes only its replicas") {
  const Result urgent = beside_service(
      "{name: urgent, submit: 15 min, gpus: 16, duration: 1 min, priority: 9}", {"preemption.by=priority"});
  CHECK(urgent["preemptions"] == 0);
  const Result struck = beside_service("{name: late, submit: 1 h, gpus: 1, duration: 1 min}", {},
                                       {"reliability={faults: [{at: 15 min, node: 0}], restart: 2 min}"});
  CHECK(struck["failures"] == 0);
  CHECK(service_of(struck)["failures"] == 1);
  CHECK(service_of(struck)["interrupted_calls"] > 0);
}

TEST_CASE("training runs on a service's GPUs, and a mistake in a service names its job") {
  const Result queue = beside_service(
      "{name: train, gpus: 8, steps: 200, training: {seq_len: 4096, global_batch: 64, zero: 3}}");
  CHECK(column_of(queue, "start_s", "jobs").at(1) == near(120));
  CHECK(queue["job_count"] == 2);
  CHECK(refusal([] { beside_service("{name: bad, serving: {requests: {count: 5}}}"); }) ==
        Containing{"jobs.list.bad.serving.requests"});
}

}  // namespace rehearse::test
