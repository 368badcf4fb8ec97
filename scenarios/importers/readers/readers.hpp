#pragma once

#include "scenarios/importers/shell/script.hpp"

// Each syntax in which a job can be written becomes settings. What they mean is in the tables of `formats/`.
namespace rehearse {

/// Reads a program's flags and Hydra's overrides, on top of any config that they name. The program is the
/// first word that is a Python file, follows `-m`, or is among `programs`. It becomes `launch.program`, with
/// its subcommands after colons.
void read_command(const shell::ShellCommand& command, std::string_view programs, JobFiles& files,
                  SourceSettings& source);

/// Whether the text starts as YAML, JSON or TOML does.
bool is_config(const std::string& text);

/// Adds a config and the parents that its `defaults` name, below `prefix`. Settings that are there already
/// stay.
void read_config(const JobFile& file, const std::string& prefix, JobFiles& files, SourceSettings& source);

/// The config that torchtitan or Megatron Bridge has printed in a log, on its own lines.
std::optional<std::string> config_in_log(const std::string& text);

/// Adds the keyword arguments in what a function of a Python file returns. A call's name is a value too.
void read_python_config(const JobFile& file, const std::string& function, SourceSettings& source);

/// Replaces OmegaConf's `${a.b}`, `${.sibling}`, `${oc.env:NAME}` and `${mul:x,y}`, with `add`, `div`, `max`
/// and `oc.select`. A value that needs anything else is unknown.
void interpolate(Leaves& leaves);

bool is_megatron_log(const std::string& text);
void read_megatron_log(const JobFile& log, SourceSettings& source);

/// What verl's steps show is under `logged.`.
bool is_verl_log(const std::string& text);
void read_verl_log(const JobFile& log, JobFiles& files, SourceSettings& source);

/// Where the output of vLLM's or SGLang's benchmark begins, after any commands; `npos` if there is none. Its
/// figures are under `result.`.
std::size_t start_of_benchmark_output(const std::string& text);
void read_benchmark_output(const JobFile& output, SourceSettings& source);

/// What it has measured, by the names of our results.
std::map<std::string, double> measurements_in(const JobFile& output);

}  // namespace rehearse
