#pragma once

#include <map>

#include "scenarios/importers/draft.hpp"

// The launch commands of vLLM and SGLang, with those of their benchmark clients and what these print. A file
// may have any of the three. A server's flags are settings by their long names, a client's have `bench.` in
// front, and the figures of its output `result.`.
namespace rehearse::serving {

bool is_command(const std::string& text);
bool is_benchmark_output(const std::string& text);

SourceSettings read_commands(const std::string& text, const std::string& file);
void read_benchmark_output(const std::string& text, const std::string& file, SourceSettings& source);

/// All that the file has.
SourceSettings read(const std::string& text, const std::string& file);

void translate(Draft& draft);

/// Returns the GPUs that the replicas need.
int put_replicas(Draft& draft);
void put_requests(Draft& draft);

/// What a benchmark's output has measured, by the names of our results.
std::map<std::string, double> measurements_in(const std::string& text, const std::string& file);

}  // namespace rehearse::serving
