#include "scenarios/readers/jobs/job_trace.hpp"

#include "scenarios/files/dates.hpp"
#include "tests/support/files.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

JobTrace trace_of(const std::string& text, TraceSource source = {}) {
  Scratch scratch;
  source.file = scratch.write("trace", text);
  return read_job_trace(source, {});
}

}  // namespace

TEST_CASE("dates are read as people and programs write them, and never guessed") {
  const Seconds evening(1713043800);
  for (const char* text : {"2024-04-13T21:30:00", "2024-04-13 21:30", "2024/04/13 21:30:00.0Z",
                           "2024-04-14 05:30:00+08:00", "2024-04-13 18:00-0330", "13.04.2024 21:30",
                           "4/13/2024 9:30 PM", "13 Apr 2024 21:30", "April 13, 2024 9:30:00 pm"})
    CHECK_MESSAGE(parse_date(text) == evening, text);
  CHECK(DateParser(DateOrder::dmy).parse("13/4/24 21:30") == evening);
  for (const char* text : {"03/04/2024", "13/04/24", "2024-02-30", "2024-04-13 25:00", "12", "2024-04-13x",
                           "", "2024-04-13 21:30+", "2024-04-13 21:30+99:2147483647"})
    CHECK_MESSAGE(!parse_date(text), text);
  CHECK(date_text(evening) == "2024-04-13");
  CHECK(parse_clock_time("1-02:03:04", {}) == Seconds(93784));
  CHECK(parse_clock_time("03:04.5", {}) == Seconds(184.5));
  CHECK(refusal([] { trace_of("submit,duration,gpus\n03/04/2024,5,1\n"); }) == Containing{"read two ways"});
  CHECK(trace_of("submit,duration,gpus\n03/04/2024,5,1\n13/04/2024,5,1\n").jobs.back().submit == 10 * kDay);
}

TEST_CASE("sacct's bars and line breaks, steps, arrays, requeues and typed GPUs are read") {
  const JobTrace trace = trace_of(
      "JobID|JobName|Submit|Eligible|Start|End|Elapsed|AllocTRES|MaxRSS|State|Timelimit\n"
      "7|a|b\nc|2024-01-01T00:00:00|2024-01-01T00:01:00|2024-01-01T00:03:00|2024-01-01T00:04:00|00:01:00|"
      "gres/gpu:h100=4,gres/gpu=4,gres/gpumem=9G||REQUEUED|1-00:00:00\n"
      "7.batch|batch|2024-01-01T00:03:00|2024-01-01T00:03:00|2024-01-01T00:03:00|2024-01-01T00:04:00|00:01:"
      "00|gres/gpu=4|2G|CANCELLED|\n"
      "7|a|2024-01-01T00:04:00|2024-01-01T00:06:00|2024-01-01T00:06:00|2024-01-01T01:06:00|01:00:00|gres/"
      "gpu:a=1,gres/gpu:b=2||COMPLETED|UNLIMITED\n"
      "8_[1-3,7%2]|x|2024-01-01T00:09:00|2024-01-01T00:09:00|2024-01-01T00:09:00|2024-01-01T00:10:00|00:01:"
      "00|gres/gpu=1||COMPLETED|10:00\n"
      "9|x|2024-01-01T00:09:00|Unknown|None|Unknown|00:00:00|||PENDING|10:00\n"
      "10|x|2024-01-01T00:09:00|2024-01-01T00:09:00|2024-01-01T00:09:00|2024-01-01T00:10:00|00:01:00|cpu=1||"
      "COMPLETED|10:00\n");
  REQUIRE(trace.jobs.size() == 6);
  CHECK(trace.jobs[0].gpus == 4);
  CHECK(trace.jobs[0].recorded_wait == 2 * kMinute);
  CHECK(trace.jobs[0].requested == kDay);
  CHECK(trace.jobs[0].memory == 2 * kGiB);
  CHECK(trace.jobs[1].gpus == 3);
  CHECK(trace.jobs[1].submit == 5 * kMinute);
  CHECK(trace.left_out ==
        std::map<std::string, int>{{"a step of a job", 1}, {"never started", 1}, {"no GPUs", 1}});
}

TEST_CASE("sacct's records keep their jobs when they are retyped, and a bad cell is named") {
  const std::string header = "JobID| Submit| Elapsed| AllocTRES| State\n";
  CHECK(trace_of(header + "7| 2024-01-01T00:00:00| 00:01:00| gres/gpu=4| completed \n").jobs.at(0).gpus == 4);
  CHECK(refusal([&] { trace_of(header + "7|45352.375|00:01:00|gres/gpu=4|COMPLETED\n"); }) ==
        Containing{":2: submit: 45352.375 looks like a spreadsheet's number"});
}

TEST_CASE("a choice of licences in sacct has bars too") {
  const JobTrace trace = trace_of(
      "JobID|Licenses|Submit|Elapsed|AllocTRES|\n7|ansys:2|comsol|2024-01-01T00:00:00|00:01:00|gres/"
      "gpu=4|\n");
  CHECK(trace.jobs.at(0).gpus == 4);
}

TEST_CASE("sacct's sizes in bytes and petabytes, suspended jobs, and parts of heterogeneous ones") {
  const JobTrace trace = trace_of(
      "JobID|Submit|Elapsed|AllocTRES|ReqMem|MaxRSS|State\n"
      "7+0|2024-01-01T00:00:00|00:01:00|gres/gpu=4|1.50P||SUSPENDED\n"
      "7+0.0|2024-01-01T00:00:00|00:01:00|gres/gpu=4||1234567|SUSPENDED\n");
  CHECK(trace.jobs.at(0).requested_memory == 1.5 * 1024 * 1024 * kGiB);
  CHECK(trace.jobs.at(0).memory == Bytes(1234567));
  CHECK(trace.notes.at(0) == Containing{"running or suspended"});
  CHECK(trace.notes.at(1) == Containing{"heterogeneous"});
}

TEST_CASE("a type of GPU that starts with a digit is not a count") {
  CHECK(gpus_in_tres("gpu:2080ti") == 1);
  CHECK(gpus_in_tres("gpu:2080ti:3") == 3);
}

TEST_CASE("tables are read by their headings or by a mapping, in any order of rows") {
  const JobTrace helios = trace_of(
      "job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue\n"
      "2,u,v,16,4,2,FAILED,2023-03-01 00:20:00+08:00,2023-03-01 00:21:00+08:00,2023-03-01 "
      "00:22:00+08:00,120,60\n"
      "1,u,v,8,4,1,COMPLETED,2023-03-01 00:18:22+08:00,2023-03-01 00:18:22+08:00,2023-03-01 "
      "00:18:32+08:00,10,0\n");
  CHECK(helios.jobs[1].submit == Seconds(98));
  CHECK(helios.jobs[1].duration == kMinute);
  const std::string own = "Queued at;Minutes;Cards\n0;1,5;2\n";
  CHECK(trace_of(own, {.columns = {{"submit", "Queued at"}, {"duration", "minutes"}, {"gpus", "Cards"}},
                       .time_unit = kMinute})
            .jobs[0]
            .duration == Seconds(90));
  CHECK(refusal([&] { trace_of(own); }) == Containing{"found no header row"});
  CHECK(refusal([] { trace_of("submit,duration,gpus\n0,5,1\n1,soon,1\n"); }) == Containing{"trace:3"});
}

TEST_CASE("a spreadsheet's totals and its numbers for dates are not taken for jobs and seconds") {
  const std::string header = "id,submit,duration,gpus\n";
  CHECK(refusal([&] { trace_of(header + "a,0,5,1\nTotal,0,5,1\n"); }) ==
        Containing{"trace:3: this row sums up"});
  CHECK(refusal([&] { trace_of(header + "a,43017.29,5,1\nb,43018,5,1\n"); }) ==
        Containing{"43017.29 looks like"});
  CHECK(trace_of(header + "a,43017,5,1\nb,43018,5,1\n", {.time_unit = Seconds(1)}).jobs.size() == 2);
  CHECK(trace_of("```csv\n" + header + "a,0.5,5,1\nb,43018.5,5,1\n```\n").jobs.size() == 2);
}

}  // namespace rehearse::test
