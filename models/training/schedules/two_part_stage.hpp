#pragma once

#include <array>
#include <deque>

#include "models/training/schedules/pass.hpp"

namespace rehearse {

/// Writes the order of a stage with two parts: `near`, which micro-batches reach first, and `far`.
/// Each part takes its micro-batches in turn.
class TwoPartStage {
 public:
  enum Side : std::uint8_t { near, far };

  /// The part, and the first micro-batch, of one side.
  struct Lane {
    int part = 0;
    int first_micro_batch = 0;
  };

  TwoPartStage(Lane near_lane, Lane far_lane) : lanes_{near_lane, far_lane} {}

  void forward(Side side) { add(PassKind::forward, side, forwards_[side]++); }
  void backward(Side side) { add(PassKind::backward, side, backwards_[side]++); }

  /// A forward pass of one side, interleaved with a backward pass of the other.
  void forward_and_backward(Side side) {
    forward(side);
    order_.back().with_next = true;
    backward(side == near ? far : near);
  }

  void input_gradient(Side side) {
    add(PassKind::input_gradient, side, backwards_[side]++);
    put_off_.push_back({PassKind::weight_gradient, order_.back().part, order_.back().micro_batch});
  }

  /// The one that has been put off longest.
  void weight_gradient() {
    order_.push_back(put_off_.front());
    put_off_.pop_front();
  }

  /// Runs the weight gradients that are left, and returns the order.
  StageOrder finish() {
    while (!put_off_.empty()) weight_gradient();
    return order_;
  }

  [[nodiscard]] int forwards(Side side) const { return forwards_[side]; }

 private:
  void add(PassKind kind, Side side, int turn) {
    order_.push_back({kind, lanes_[side].part, lanes_[side].first_micro_batch + turn});
  }

  std::array<Lane, 2> lanes_;
  std::array<int, 2> forwards_{};
  std::array<int, 2> backwards_{};
  std::deque<Pass> put_off_;
  StageOrder order_;
};

}  // namespace rehearse
