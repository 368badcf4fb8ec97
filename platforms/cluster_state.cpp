#include "platforms/cluster_state.hpp"

#include <map>
#include <tuple>

namespace rehearse {

std::vector<std::pair<LinkId, int>> ClusterState::separate(const std::vector<Crossing>& crossings) {
  std::map<std::tuple<int, int, Bandwidth>, std::vector<LinkId>> groups;
  for (const auto& [link, kind, rate] : crossings) {
    if (link >= engine_link_.size()) engine_link_.resize(link + 1, kUnused);
    groups[{engine_link_[link], kind, rate}].push_back(link);
  }
  std::vector<std::pair<LinkId, int>> separated;
  for (const auto& [key, links] : groups) {
    const auto [before, kind, rate] = key;
    auto own = static_cast<LinkId>(before);
    if (before == kUnused || stands_for_[before] > std::ssize(links)) {
      own = before == kUnused ? engine.add_link(rate) : engine.duplicate_link(own);
      stands_for_.push_back(static_cast<int>(links.size()));
      if (before != kUnused) stands_for_[before] -= stands_for_.back();
      for (const LinkId link : links) engine_link_[link] = static_cast<int>(own);
    }
    separated.emplace_back(own, kind);
  }
  return separated;
}

RouteId ClusterState::add_route(const Path& path, const std::vector<Bandwidth>& rates) {
  std::vector<Crossing> crossings;
  for (const auto [link, streams] : path) crossings.push_back({link, streams, rates[link]});
  Path on_engine;
  for (const auto& [link, streams] : separate(crossings)) on_engine.push_back({link, streams});
  return engine.add_route(std::move(on_engine));
}

std::vector<RouteId> ClusterState::add_routes(const Network& network, const std::vector<int>& link_of) {
  std::vector<bool> used(network.links.size());
  for (const Path& path : network.routes) {
    for (const LinkUse& use : path) used[use.link] = true;
  }
  std::vector<Crossing> crossings;
  for (LinkId link = 0; link < link_of.size(); ++link) {
    if (used[link_of[link]]) crossings.push_back({link, link_of[link], network.links[link_of[link]]});
  }
  std::vector<std::vector<LinkId>> engine_links(network.links.size());
  for (const auto& [link, folded] : separate(crossings)) engine_links[folded].push_back(link);

  std::vector<RouteId> routes;
  for (const Path& path : network.routes) {
    Path on_engine;
    for (const auto [folded, streams] : path) {
      for (const LinkId link : engine_links[folded]) on_engine.push_back({link, streams});
    }
    routes.push_back(engine.add_route(std::move(on_engine)));
  }
  return routes;
}

}  // namespace rehearse
