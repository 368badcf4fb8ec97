#include <fmt/format.h>

#include "models/training/schedules/schedule.hpp"

namespace rehearse {

const std::vector<ScheduleKind>& schedule_kinds() {
  static const std::vector<ScheduleKind> kinds{
      {.name = "gpipe",
       .order = gpipe,
       .help = "All forward passes, then all backward passes.",
       .matters_on_one_stage = true},
      {"1f1b", one_forward_one_backward, "One forward, one backward; interleaved when virtual_stages > 1."},
      {.name = "zb-1p",
       .order = zero_bubble_1p,
       .help = "Weight gradients fill gaps: a third of 1F1B's bubble, in the same memory.",
       .fixed_parts = 1,
       .synchronised = false},
      {.name = "zb-2p",
       .order = zero_bubble_2p,
       .help = "Almost no bubble, with twice the activations.",
       .fixed_parts = 1,
       .synchronised = false},
      {.name = "zbv",
       .order = zero_bubble_v,
       .help = "Two parts on each stage in a V: no bubble, 1F1B's memory, twice the sends.",
       .fixed_parts = 2,
       .v_shaped = true,
       .synchronised = false},
      {.name = "dualpipe",
       .order = dualpipe,
       .help = "Micro-batches enter from both ends; each stage holds two parts.",
       .fixed_parts = 1},
      {.name = "custom",
       .order = written_schedule,
       .help = "Your own order of passes, from stage_orders.",
       .matters_on_one_stage = true},
  };
  return kinds;
}

const ScheduleKind& schedule_kind(const std::string& name) {
  std::vector<std::string> names;
  for (const ScheduleKind& kind : schedule_kinds()) {
    if (kind.name == name) return kind;
    names.emplace_back(kind.name);
  }
  refuse("training.schedule", fmt::format("there is no schedule '{}'; {}", name, suggest(name, names)));
}

const ScheduleKind& schedule_of(const Recipe& recipe) {
  const ScheduleKind& named = schedule_kind(recipe.schedule);
  return recipe.pp > 1 || named.matters_on_one_stage ? named : schedule_kind("1f1b");
}

int ScheduleKind::parts_per_stage(int stages, int virtual_stages) const {
  if (stages == 1 && !matters_on_one_stage) return 1;
  if (fixed_parts && virtual_stages != 1 && virtual_stages != *fixed_parts) {
    refuse("training.virtual_stages",
           fmt::format("got {}, but {} fixes the parts of a stage; leave this out, or use 1f1b",
                       virtual_stages, name));
  }
  return fixed_parts.value_or(virtual_stages);
}

}  // namespace rehearse
