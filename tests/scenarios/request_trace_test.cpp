#include "tests/support/files.hpp"
#include "tests/support/serving.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

Result replay_requests(const std::string& path) {
  return served(
      {"replicas={gpus: 8, tp: 8, kv_cache_tokens: 1e10}", fmt::format("requests={{trace: '{}'}}", path)});
}

}  // namespace

TEST_CASE("the public traces have their totals, and an unbounded cache finds every block that came before") {
  const auto folder = shared_path("public/requests");
  if (!folder) return;
  const std::vector<std::tuple<const char*, double, double, double, double>> traces{
      {"azure-2023-code.csv", 8819, 18059974, 245896, 0},
      {"azure-2023-conv.csv", 19366, 22361870, 4088665, 0},
      {"mooncake-conversation.jsonl", 7980, 98974652, 2772953, 35320113},
      {"mooncake-synthetic.jsonl", 3993, 61194628, 595432, 39852661},
      {"llmservingsim-rtx4090-requests.jsonl", 300, 257239, 195753, 0},
      {"burstgpt-3-rows.csv", 3, 1976, 524, 0},
      {"bailian-1-row.jsonl", 1, 502, 1494, 0}};
  for (const auto& [file, requests, prompts, outputs, hits] : traces) {
    const Result result = replay_requests((*folder / file).string());
    CHECK(result["requests"] == requests);
    CHECK(result["prompt_tokens"] == prompts);
    CHECK(result["output_tokens"] == outputs);
    CHECK(std::round(result["prefix_hit_share"] * prompts) == hits);
  }
}

TEST_CASE_FIXTURE(Scratch, "a trace gives the same result out of order, and as a spreadsheet saves it") {
  const Result clean = replay_requests(
      write("a.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n0,100,10\n1.5,2000,30\n4,300,20\n"));
  const Result shuffled = replay_requests(
      write("b.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n4,300,20\n0,100,10\n1.5,2000,30\n"));
  const Result saved = replay_requests(write(
      "c.csv",
      "\xEF\xBB\xBFTIMESTAMP;ContextTokens;GeneratedTokens\r\n0;100;10\r\n1,5;2000;30\r\n4;300;20\r\n\r\n"));
  CHECK(clean["duration_s"] == near(4, 0.05));
  for (const Result& other : {shuffled, saved}) {
    CHECK(other["duration_s"] == clean["duration_s"]);
    CHECK(other["e2e_mean_s"] == clean["e2e_mean_s"]);
  }
  CHECK(said_by(shuffled) == Containing{"order"});
}

TEST_CASE_FIXTURE(Scratch, "a broken trace is refused at its line") {
  const auto refused = [&](const char* name, const std::string& text) {
    return refusal([&] { replay_requests(write(name, text)); });
  };
  const std::string line = R"({"timestamp": 0, "input_length": 600, "output_length": 5, "hash_ids": [1, 2]})"
                           "\n";
  CHECK(refused("a.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n0,100,10\n1,many,10\n") ==
        Containing{"a.csv:3"});
  CHECK(refused("b.jsonl", line + R"({"timestamp": 5, "input_length": 6)") == Containing{"b.jsonl:2"});
  CHECK(refused("c.jsonl", line + R"({"timestamp": 5, "input_length": -6, "output_length": 5})") ==
        Containing{"c.jsonl:2"});
  CHECK(refused("e.json", "[" + line + "]") == Containing{"a request on each line"});
  CHECK(refused("f.jsonl", "# Saved on Monday\n" + line) == "(accepted)");
  CHECK(refused("d.csv", "") == Containing{"d.csv"});
}

}  // namespace rehearse::test
