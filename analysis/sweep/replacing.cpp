#include "analysis/sweep/replacing.hpp"

#include "analysis/sweep/fingerprint.hpp"
#include "analysis/sweep/journal.hpp"

namespace rehearse {
namespace {

[[noreturn]] void refuse_to_replace(const OutputFile& out, const std::string& what) {
  throw InputError({.file = out.path().string()},
                   what + "; choose another --out, or add --overwrite to lose it");
}

}  // namespace

std::optional<ResultReader> earlier_results(const OutputFile& out, const Study& study) {
  if (out.overwrites() || !has_content(out.path())) return std::nullopt;
  ResultReader earlier(out.path());
  if (without_programs(earlier.study().fingerprint) != without_programs(study.fingerprint))
    refuse_to_replace(out, "this file holds another study");
  if (earlier.study().shard != study.shard)
    refuse_to_replace(out, "this file holds another shard of the study");
  return earlier;
}

void check_replacing(const OutputFile& out, const std::string& kind) {
  if (out.overwrites()) return;
  if (has_content(Journal::path_for(out.path())))
    refuse_to_replace(out, "a sweep to this file is running or unfinished");
  if (!has_content(out.path())) return;
  const std::string earlier = ResultReader(out.path()).study().kind;
  if (earlier != kind) refuse_to_replace(out, "this file holds the results of " + earlier);
}

}  // namespace rehearse
