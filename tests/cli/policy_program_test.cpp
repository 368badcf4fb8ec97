#include "tests/support/files.hpp"
#include "tests/support/rl.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

class WithProgram : public Scratch {
 public:
  /// The program answers `start` with `greeting`, and then does `rest`.
  Outcome run_with(const std::string& greeting, const std::string& rest, const std::string& command = "run") {
    write("p.sh", fmt::format("read line\necho '{}'\n{}\n", greeting, rest));
    write("s.yaml", std::string(kSmallRl) + "  budget:\n    policy: {command: sh p.sh, timeout: 1 s}\n");
    return run(fmt::format("rehearse {} s.yaml --allow-exec", command));
  }
};

std::string always(const std::string& answer) {
  return fmt::format("while read line; do echo '{}'; done", answer);
}

}  // namespace

TEST_CASE_FIXTURE(Scratch,
                  "the example program gives the result of its built-in twin, and runs only when allowed") {
  std::filesystem::create_directory(path("a b"));
  std::filesystem::copy_file(source_path("scenarios/examples/dapo.py"), path("a b/dapo.py"));
  write("a b/s.yaml",
        std::string(kSmallRl) + "  budget:\n    policy: {command: touch ran; /usr/bin/python3 dapo.py}\n");
  const Outcome refused = run("rehearse run 'a b/s.yaml'");
  CHECK(refused.exit_code == 2);
  CHECK(refused.err == Containing{"--allow-exec"});
  CHECK(run("rehearse sweep 'a b/s.yaml' --vary seed=1,2 --out r.h5").exit_code == 2);
  CHECK_FALSE(std::filesystem::exists(path("a b/ran")));
  for (const char* mode : {"", "--set rl.mode=async --set rl.train.gpus=8"}) {
    const auto numbers = [&](const char* more) {
      return run(fmt::format("rehearse run 'a b/s.yaml' --json {} {} | sed '/\"notes\"/,$d'", mode, more))
          .out;
    };
    CHECK(numbers("--allow-exec") == Containing{"useful_groups"});
    CHECK(numbers("--allow-exec") == numbers("--set rl.budget.policy=dapo"));
  }
}

TEST_CASE_FIXTURE(
    WithProgram,
    "a program that crashes, hangs, or answers with nonsense or an illegal decision gets a clear error") {
  const std::string draws = R"({"answers": ["draw"]})";
  for (const auto& [greeting, rest, message] : std::vector<std::array<std::string, 3>>{
           {draws, "echo 'no such module' >&2; exit 7",
            "(status 7); it must answer every line until its input ends. Its last messages were:\nno such "
            "module"},
           {draws, "sleep 600", "no answer within 1"},
           {draws, "yes >&2", "no answer within 1"},
           {"hello", "", "answered 'start' with 'hello'"},
           {R"({"answers": ["drew"]})", "", "'draw'"},
           {draws, always(R"({"promts": 3})"), "'prompts'"},
           {draws, always(R"({"prompts": -1})"), "prompts: got '-1'"},
           {draws, always(R"({"commit": [{"held": 0, "rollouts": 1}]})"), "group 0 is not held"},
           {R"({"answers": ["allocate"]})", always(R"({"rollouts": [8]})"), "one for each of the 32 prompts"},
           {R"({"answers": ["draw", "allocate"]})",
            R"(read a; echo '{"prompts": 1}'; read a; echo '{"rollouts": [9]}')", "the budget is 8"},
           {R"({"answers": ["judge"]})", always(R"({"fate": "drop"})"), "filters: true"},
           {R"({"answers": ["prune"]})", always(R"({"prune": [{"group": 0, "rollout": 8}]})"),
            "no rollout 8 of group 0"}}) {
    const Outcome outcome = run_with(greeting, rest);
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.err == Containing{message});
    CHECK(outcome.err == Containing{"s.yaml:"});
  }
}

TEST_CASE_FIXTURE(WithProgram,
                  "a program's children end with its simulation, also when a sweep's timeout kills that") {
  const char* lingers = "sleep 600 & echo $! > child; wait";
  for (const char* command : {"run", "sweep --vary seed=1 --timeout '300 ms' --out r.h5"}) {
    run_with(R"({"answers": ["draw"]})", lingers, command);
    CHECK(run("sleep 0.2; test -s child && ! grep -qs '^State:.[RS]' /proc/$(cat child)/status && rm child")
              .exit_code == 0);
  }
}

TEST_CASE_FIXTURE(Scratch,
                  "a program of any kind gets its parameters, may ask for estimates, and goes by its name") {
  write("p.py", R"(import json, sys
def say(answer):
    print(json.dumps(answer), flush=True)
    return json.loads(sys.stdin.readline() or sys.exit())
start = json.loads(input())
assert (start["protocol"], start["kind"]) == (1, "reallocation")
wanted = start["parameters"]["gpus"]
view = say({"answers": ["reallocate"]})
while True:
    reply = say({"query": "estimate", "generators": wanted})
    view = say(wanted if reply["value"] else None)
)");
  write("s.yaml",
        std::string(kSmallRl) + "  mode: async\n  reallocation: {command: python3 p.py, name: mine}\n");
  const Outcome sweep =
      run("rehearse sweep s.yaml --set rl.train.gpus=8 --allow-exec --vary "
          "rl.reallocation.parameters.gpus=4,5,8 --out r.h5 "
          "> log && rehearse export r.h5 | python3 -c \"import csv, sys; print(*(r['reallocations'] for r in "
          "csv.DictReader(sys.stdin)))\"");
  CHECK(sweep.out == "1 0 0\n");
  CHECK(run("rehearse run s.yaml --set rl.train.gpus=8 --set rl.reallocation.parameters.gpus=4 --allow-exec")
            .out == Containing{"reallocation by mine"});
}

}  // namespace rehearse::test
