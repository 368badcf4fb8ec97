#include <fmt/format.h>

#include "scenarios/readers/availability.hpp"
#include "scenarios/readers/jobs/job_trace.hpp"
#include "scenarios/readers/length_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

struct WithTraces : Scratch {
  JobTrace jobs(const std::string& text, TraceSource source = {}) {
    source.file = write("t.csv", text);
    return read_job_trace(source, {});
  }
  static JobTrace sample(const std::string& name, TraceSource source = {}) {
    source.file = source_path("tests/data/tables/" + name).string();
    return read_job_trace(source, {});
  }
  /// Between two jobs that are submitted at these times.
  Seconds gap(const std::string& first, const std::string& second, const TraceSource& source = {}) {
    return jobs(fmt::format("submit,gpus,duration\n{},1,5\n{},1,5\n", first, second), source)
        .jobs.at(1)
        .submit;
  }
  RecordedFaults faults(const std::string& text, const FaultTrace& settings = {}) {
    return read_fault_trace(Node::scalar(write("f.csv", text)), settings);
  }
  RecordedCapacity spot(const std::string& text, const Spot& settings = {}) {
    return read_spot_trace(Node::scalar(write("s.csv", text)), settings);
  }
};

std::vector<int> sizes_of(const JobTrace& trace) {
  std::vector<int> sizes(trace.jobs.size());
  std::ranges::transform(trace.jobs, sizes.begin(), &Job::gpus);
  return sizes;
}

}  // namespace

TEST_CASE_FIXTURE(WithTraces, "digits that may be dates need an order or a unit") {
  CHECK(refusal([] { sample("compact-dates.csv"); }) ==
        Containing{
            "compact-dates.csv:2: submit: '20240301' may be a date or a number; give jobs.trace.date_order"});
  CHECK(sample("compact-dates.csv", {.date_order = DateOrder::ymd}).jobs.at(1).submit == kDay);
  CHECK(sample("compact-dates.csv", {.time_unit = Seconds(1)}).jobs.at(1).submit == Seconds(1));
  CHECK(gap("20240301090000", "20240301100000") == kHour);
  CHECK(gap("20240301T090000", "20240302T090000") == kDay);
  CHECK(gap("1709283600", "1709283660") == kMinute);
  for (const auto& [first, second] :
       {std::pair("2024030109", "2024030110"), {"01032024", "02032024"}, {"45352", "45353"}})
    CHECK(refusal([&, &a = first, &b = second] { gap(a, b); }) == Containing{"jobs.trace.time_unit"});
  CHECK(refusal([&] { gap("2024-03-01", "60"); }) ==
        Containing{"t.csv:3: submit: got '60'; expected a date"});
}

TEST_CASE_FIXTURE(WithTraces, "the order of a date's parts is the only one that suits every date") {
  CHECK(refusal([] { sample("two-digit-years.csv"); }) == Containing{"jobs.trace.date_order=ymd or dmy"});
  CHECK(sample("two-digit-years.csv", {.date_order = DateOrder::ymd}).jobs.at(1).submit ==
        kDay + 10 * kMinute);
  CHECK(gap("3/1/24", "3/13/24") == 12 * kDay);
  CHECK(gap("1/3/24", "13/3/24") == 12 * kDay);
  CHECK(gap("99-03-01", "99-03-02") == kDay);
  CHECK(gap("01.03.2024", "02.03.2024") == kDay);
  CHECK(gap("01/03/2024", "01/04/2024", {.date_order = DateOrder::mdy}) == kDay);
  CHECK(refusal([&] { gap("24.03.01", "24.03.02"); }) == Containing{"read two ways"});
  CHECK(refusal([&] { gap("13/04/2024", "04/14/2024"); }) == Containing{"t.csv:3: submit: got '04/14/2024'"});
}

TEST_CASE_FIXTURE(WithTraces, "a unit counts wherever the file states it") {
  for (const char* text :
       {"submit,gpus,duration,duration_unit\n0,1,48,hours\n", "submit,gpus,duration,unit\n0,1,2,d\n",
        "All times in hours\nsubmit,gpus,duration\n0,1,48\n", "submit,gpus,duration\n0,1,2 days 00:00:00\n",
        "| submit | gpus | duration (d) |\n|---|--:|---|\n| 0 | 1 | 2 |\n"})
    CHECK_MESSAGE(jobs(text).jobs.at(0).duration == 2 * kDay, std::string(text));
  CHECK(jobs("Durations in minutes\nsubmit,gpus,duration\n0,1,1\n7,1,1\n").jobs.at(1).submit == Seconds(7));
  CHECK(faults("node,start,end,unit\na,10,12,h\n").span == 12 * kHour);
  CHECK(refusal([&] { faults("node,start,end\na,10 h,12\n"); }) == Containing{"end: 12 has no unit"});
  CHECK(refusal([&] { gap("2024-03-01 09:00-08:00", "2024-03-01 09:00"); }) == Containing{"offset from UTC"});
}

TEST_CASE_FIXTURE(WithTraces, "a row of totals is refused without its label too") {
  CHECK(refusal([&] { jobs("name,submit,gpus,duration\na,0,1,100\nb,10,2,200\n,10,3,300\n"); }) ==
        Containing{":4: this row sums up"});
}

TEST_CASE_FIXTURE(Scratch, "rising lengths beside unknown whole numbers may be a histogram") {
  CHECK(refusal([&] { read_lengths(write("l.csv", "length,total\n100,999\n8000,1\n"), {}, {}); }) ==
        Containing{"rename it 'count'"});
  CHECK(read_lengths(write("l.csv", "id,length\n1,100\n2,8000\n"), {}, {}).size() == 2);
}

TEST_CASE_FIXTURE(WithTraces, "a duration of two parts needs a format, except in sacct") {
  CHECK(refusal([] { sample("hours-or-minutes.csv"); }) ==
        Containing{"csv:2: duration: '1:30' may be hours"});
  CHECK(sample("hours-or-minutes.csv", {.clock_format = ClockFormat::hours_minutes}).jobs.at(0).duration ==
        90 * kMinute);
  CHECK(
      jobs("JobID|Submit|Elapsed|AllocTRES\n1|2024-03-01T09:00:00|01:30|gres/gpu=1\n").jobs.at(0).duration ==
      Seconds(90));
  CHECK(refusal([&] { jobs("JobID|submit|gpus|duration\n1|0|1|1:30\n"); }) ==
        Containing{"jobs.trace.clock_format"});
  CHECK(refusal([&] { jobs("submit,gpus,duration\n0,1,5M\n"); }) == Containing{"got '5M'"});
}

TEST_CASE_FIXTURE(WithTraces, "a heading's unit holds for its column") {
  const Job job =
      jobs("Submit (ms),gpus,duration_min,Wait [h],memory_gb\n0,1,2,3,4\n", {.time_unit = kDay}).jobs.at(0);
  CHECK(job.duration == 2 * kMinute);
  CHECK(job.recorded_wait == 3 * kHour);
  CHECK(job.memory == Bytes(4e9));
  CHECK(refusal([&] { jobs("submit,gpus,duration,timelimit\n0,1,3000,60\n"); }) ==
        Containing{"60 may be minutes"});
  CHECK(jobs("submit,gpus,duration,time_limit_min\n0,1,3000,60\n").jobs.at(0).requested == kHour);
}

TEST_CASE_FIXTURE(WithTraces, "a job's GPUs are found, or asked for") {
  CHECK(sizes_of(sample("gpu-and-nodes.csv")) == std::vector{1, 2, 8, 1});
  CHECK(sizes_of(jobs("submit,GPUs per node,nodes,duration\n0,4,2,5\n")) == std::vector{8});
  const std::string unknown = "submit,gpus_requested,nodes,duration\n0,2,1,5\n";
  CHECK(refusal([&] { jobs(unknown); }) == Containing{"jobs.trace.columns.gpus=gpus_requested"});
  CHECK(sizes_of(jobs(unknown, {.columns = {{"gpus", "gpus_requested"}}})) == std::vector{2});
  CHECK(jobs(unknown, {.columns = {{"gpus", "none"}}}).whole_nodes);
  const std::string on_each = "submit,gpus,nodes,duration\n0,4,16,5\n";
  CHECK(refusal([&] { jobs(on_each); }) == Containing{"may be so many on each"});
  CHECK(sizes_of(jobs(on_each, {.columns = {{"gpus_per_node", "gpus"}}})) == std::vector{64});
  CHECK(refusal([&] { jobs("submit,gpus,duration,dedline,notes\n0,1,5,9,\n"); }) ==
        Containing{"close to 'deadline'"});
}

TEST_CASE_FIXTURE(WithTraces, "only Slurm's steps and the parts of a job in SWF are not jobs") {
  CHECK(sizes_of(sample("pbs-ids.csv")) == std::vector{1, 2, 8});
  CHECK(jobs("JobID,submit,gpus,duration\n7.0,0,1,5\n7.1,0,1,5\n8,0,1,5\n8.0,0,1,5\n8.batch,0,1,5\n").ids ==
        std::vector<std::string>{"7.0", "7.1", "8"});
  const auto only_duration = [](const JobTrace& trace) {
    return trace.jobs.size() == 1 ? trace.jobs[0].duration : kNever;
  };
  CHECK(only_duration(sample("partial.swf")) == Seconds(1000));
  CHECK(only_duration(jobs("1 0 0 600 8 -1 -1 8 2000 -1 2 1 1 1 1 1 -1 -1\n1 -1 100 400 8 -1 -1 8 2000 -1 4 "
                           "1 1 1 1 1 -1 -1\n")) == Seconds(1000));
}

TEST_CASE_FIXTURE(WithTraces, "faults are in days only where they can be") {
  const Node in_seconds = Node::scalar(source_path("tests/data/tables/faults-in-seconds.csv").string());
  CHECK(refusal([&] { read_fault_trace(in_seconds); }) == Containing{"csv:5: start: 400000 has no unit"});
  CHECK(read_fault_trace(in_seconds, {.time_unit = Seconds(1)}).span == Seconds(420000));
  CHECK(faults("node,start,end\na,1,2.5\nb,300,301\n").span == 301 * kDay);
  CHECK(faults("node,start_h,downtime (min)\na,2,30\n").span == 150 * kMinute);
  CHECK(faults("host,start,end\na,2024-03-01 09:00,2024-03-01 10:00\nb,2024-03-02 09:00,\n").span == kDay);
  CHECK(faults("node,start_s,end_s\na,1709283600,1709287200\n").span == kHour);
  CHECK(refusal([&] { faults("node,start,end\na,60,180\n"); }) == Containing{"reliability.trace.time_unit"});
  CHECK(refusal([&] { faults("node,start,stop\na,1,2\n"); }) == Containing{"close to 'end'"});
}

TEST_CASE_FIXTURE(WithTraces, "only Bamboo's own spot traces have a unit without saying so") {
  CHECK(spot("0,add,a\n60000,add,b\n").changes.back().at == kMinute);
  CHECK(spot("time_s,event,node\n0,add,a\n60,add,b\n").changes.back().at == kMinute);
  CHECK(spot("time,nodes\n2024-03-01 09:00,4\n2024-03-01 09:01,2\n").changes.back().at == kMinute);
  CHECK(spot("time,nodes\n0,4\n1,2\n", {.time_unit = kMinute}).changes.back().at == kMinute);
  for (const char* text : {"time,nodes\n0,4\n60,2\n", "time,event,node\n60,add,a\n"})
    CHECK(refusal([&] { spot(text); }) == Containing{"reliability.spot.time_unit"});
  CHECK(refusal([&] { spot("time_s,zone,nodes\n0,a,4\n0,b,2\n"); }) == Containing{"several zones"});
}

TEST_CASE_FIXTURE(Scratch, "the keys that the readers of traces ask for settle them") {
  const auto exit_code = [&](const std::string& arguments) {
    return run(fmt::format("cd '{}' && rehearse run {}", source_path("tests/data/tables").string(),
                           arguments))
        .exit_code;
  };
  for (const auto& [open, settled] :
       {std::pair<std::string, std::string>("jobs.yaml --set jobs.trace=two-digit-years.csv",
                                            "jobs.trace.date_order=ymd"),
        {"jobs.yaml --set jobs.trace=hours-or-minutes.csv", "jobs.trace.clock_format=hours-minutes"},
        {"faults.yaml --set 'reliability.trace={file: faults-in-seconds.csv, nodes: 4}'",
         "reliability.trace.time_unit=1s"}}) {
    CHECK(exit_code(open) == 2);
    CHECK(exit_code(fmt::format("{} --set {}", open, settled)) == 0);
  }
}

}  // namespace rehearse::test
