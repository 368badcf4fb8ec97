#include "scenarios/importers/logs/step_log.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "tests/support/logs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// Checks that a launcher's prefixes, colours and Windows' line ends change nothing.
StepLog log_of(const std::string& text) {
  const StepLog log = read_step_log(text).value();
  const StepLog dressed =
      read_step_log(boost::replace_all_copy(text, "\n", "\x1b[0m\r\n[rank7]: \x1b[32m")).value();
  CHECK(dressed.framework == log.framework);
  CHECK(std::ranges::equal(dressed.steps, log.steps, {}, &LoggedStep::total, &LoggedStep::total));
  return log;
}

}  // namespace

TEST_CASE("Megatron-LM's log gives the steps of its last batch size, and the peak of any rank") {
  const StepLog log = log_of(kMegatronLog);
  CHECK(log.framework == "Megatron-LM");
  REQUIRE(log.steps.size() == 4);
  CHECK(log.steps[1].total.value() == near(2.5));
  CHECK(log.global_batch == 64);
  CHECK(log.allocated == 60 * kGiB);
}

TEST_CASE("torchtitan's log gives a GPU's time for a token, once for each step") {
  const StepLog log = log_of(kTorchtitanLog);
  CHECK(log.per_token);
  REQUIRE(log.steps.size() == 3);
  CHECK(log.steps[1].total.value() == near(1 / 6400.0));
  CHECK(log.reserved == 64.5 * kGiB);
}

TEST_CASE("Transformers' log gives the times of its training bar, or else the mean of its summary") {
  const StepLog log = log_of(kTransformersLog);
  REQUIRE(log.steps.size() == 3);
  CHECK(log.steps[2].total.value() == near(2.4));
  CHECK(log.allocated == 50 * kGiB);
  const StepLog summary = log_of("{'train_runtime': 250.0, 'train_steps_per_second': 0.4, 'epoch': 1.0}\n");
  CHECK(summary.steps.at(0).total.value() == near(2.5));
}

TEST_CASE("slime's log gives lengths and stages, without saves or the step after an evaluation") {
  const StepLog log = log_of(kSlimeLog);
  REQUIRE(log.steps.size() == 2);
  const LoggedStep& step = log.steps[1];
  CHECK(step.prompt_mean == near(150));
  CHECK(step.response_mean == near(900));
  CHECK(step.total == Seconds(100));
  CHECK(step.generation == Seconds(58));
  CHECK(step.update == Seconds(30));
}

TEST_CASE("NeMo RL's log gives lengths and stages, without steps that validate") {
  const StepLog log = log_of(kNemoRlLog);
  REQUIRE(log.steps.size() == 2);
  const LoggedStep& step = log.steps[1];
  CHECK(step.response_mean == near(820));
  CHECK(step.total == Seconds(90));
  CHECK(step.generation == Seconds(52));
  CHECK(step.weight_sync == Seconds(4));
  CHECK(step.update == Seconds(22));
}

TEST_CASE("verl's log gives an episode's tool calls, and its time in them") {
  const LoggedStep step =
      log_of(
          "step:2 - response_length/mean:800 - prompt_length/mean:90 - num_turns/mean:6 - "
          "timing_s/agent_loop/tool_calls/mean:30 - timing_s/gen:70 - timing_s/step:99\n")
          .steps.at(0);
  CHECK(step.tool_calls == 2);
  CHECK(step.tool_seconds == 30);
  CHECK_FALSE(read_step_log("step: 3 took a while\nloss: 2.0\n"));
}

}  // namespace rehearse::test
