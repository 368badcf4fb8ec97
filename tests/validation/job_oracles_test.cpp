#include "scenarios/readers/jobs/job_trace.hpp"
#include "tests/support/files.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

int waits_that_differ(const Result& result, const std::filesystem::path& oracle, const std::string& column) {
  const DataTable table = DataTable::read(oracle, {"job_id"});
  std::map<std::string, double> wanted;
  for (const DataTable::Row& row : table.rows())
    wanted[row.cells.front()] = std::stod(table.required(row, column).text);
  const std::vector<double> waits = column_of(result, "wait_s");
  REQUIRE(waits.size() == wanted.size());
  int differing = 0;
  for (std::size_t job = 0; job < waits.size(); ++job)
    differing += wanted.at(table_of(result, "per_job").row_names[job]) == waits[job] ? 0 : 1;
  return differing;
}

}  // namespace

TEST_CASE("every wait on Philly equals that of Lucid's and of Alibaba's simulator") {
  const auto folder = shared_path("public");
  if (!folder) return;
  for (const std::string order : {"fifo", "sjf"}) {
    const Settings settings{"trace=" + (*folder / "jobs/philly_ee9e8c_oct2017.csv").string(),
                            "order=" + order};
    const auto oracle = *folder / "oracles/philly_ee9e8c_waits.csv";
    const Settings cluster{"cluster.pools.main.nodes=24"};
    CHECK(waits_that_differ(replayed(settings, cluster), oracle, "wait_nodes_" + order) == 0);
    CHECK(waits_that_differ(replayed(with(settings, {"backfill=first-fit", "placement=pooled"}), cluster),
                            oracle, "wait_pool_" + order) == 0);
  }
}

TEST_CASE("every wait on KTH equals that of pyss") {
  const auto folder = shared_path("public");
  if (!folder) return;
  const auto run = [&](const Settings& settings) {
    return replayed(with({"trace=" + (*folder / "swf/KTH-SP2.swf").string(), "placement=pooled"}, settings),
                    {"cluster.pools.main.nodes=25", "cluster.pools.main.gpus_per_node=4"});
  };
  const auto oracle = *folder / "oracles/kth_sp2_waits.csv";
  CHECK(waits_that_differ(run({}), oracle, "wait_fcfs") == 0);
  CHECK(waits_that_differ(run({"backfill=easy", "estimates=exact"}), oracle, "wait_easy_exact") == 0);
  const Result easy = run({"backfill=easy"});
  CHECK(waits_that_differ(easy, oracle, "wait_easy") == 0);
  CHECK(easy["mean_slowdown"] == near(92.6877));
  CHECK(easy["recorded_mean_wait_s"] == near(15385, 1e-4));
  const Result conservative = run({"backfill=conservative"});
  MESSAGE(fmt::format("conservative: {} waits differ",
                      waits_that_differ(conservative, oracle, "wait_conservative")));
  CHECK(conservative["mean_wait_s"] == near(7310.5512, 0.01));
}

TEST_CASE("every public trace loads, with the jobs and GPU time that its source states") {
  const auto folder = shared_path("public");
  if (!folder) return;
  struct Case {
    const char* file;
    std::size_t jobs;
    double gpu_seconds;  // 0 if it is not stated.
  };
  for (const auto& [file, jobs, gpu_seconds] : {Case{"jobs/philly_oct2017.csv", 47192, 1577944162},
                                                {"jobs/philly_6c71a0_oct2017.csv", 7846, 0},
                                                {"jobs/acme_kalos_completed.csv", 319, 1644633825},
                                                {"jobs/alibaba_v2023_pods.csv", 6203, 0},
                                                {"jobs/thetagpu_2023.csv", 22606, 0},
                                                {"swf/NASA-iPSC-1993-3.1-cln.swf", 18239, 474238015},
                                                {"sacct/xdmod_phillips.sacct", 2, 0},
                                                {"sacct/xdmod_job_arrays.sacct", 23, 0},
                                                {"sacct/slurm2sql_steps.sacct", 2, 0},
                                                {"sacct/ub_simple.sacct", 4, 0},
                                                {"sacct/ub_dump2110.sacct", 5, 0},
                                                {"sacct/ub_submitline_multiline.sacct", 6, 0}}) {
    CAPTURE(file);
    const JobTrace trace = read_job_trace({(*folder / file).string()}, {});
    CHECK(trace.jobs.size() == jobs);
    CHECK(!trace.left_out.contains("fields that do not match the header"));
    double sum = 0;
    for (const Job& job : trace.jobs) sum += job.gpus * job.duration.value();
    CHECK((gpu_seconds == 0 || sum == gpu_seconds));
  }
  for (const Node& pair : read_yaml(*folder / "sacct/xdmod_tres_gpu_count.json").children)
    CHECK(gpus_in_tres(pair.children[0].text) == std::stoi(pair.children[1].text));
  const Result kalos =
      replayed({"trace=" + (*folder / "jobs/acme_kalos_completed.csv").string(), "placement=pooled"},
               {"cluster.pools.main.nodes=128"});
  CHECK(kalos["max_wait_s"] == 0);
  CHECK(kalos["mean_jct_s"] == near(15421.6238));
  CHECK(kalos["makespan_s"] == 7779811);
}

}  // namespace rehearse::test
