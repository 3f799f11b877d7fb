// Lets a long computation answer Ctrl-C and yield to other threads.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "klbandits/requirements.hpp"

namespace klbandits {

/// Called often during long work. It may throw to stop the work.
using Poll = std::function<void()>;

/// While it lives, long loops on this thread call `poll` about every millisecond. A policy whose
/// work was stopped has its statistics intact, and needs `drop_caches` before it is used again.
class Polling {
 public:
  explicit Polling(Poll poll) : poll_(std::move(poll)), outer_(std::exchange(current(), this)) {}
  ~Polling() { current() = outer_; }

  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;

  friend void note_work(std::size_t steps);

 private:
  static constexpr std::size_t steps_between_polls = 1 << 14;

  static Polling*& current() {
    static thread_local Polling* innermost = nullptr;
    return innermost;
  }

  Poll poll_;
  Polling* outer_;
  std::size_t steps_ = 0;
};

/// A step is about one logarithm's worth of work. Call it only where an exception does no harm.
inline void note_work(std::size_t steps) {
  Polling* polling = Polling::current();
  if (polling == nullptr) return;
  polling->steps_ += steps;
  if (polling->steps_ < Polling::steps_between_polls) return;
  polling->steps_ = 0;
  // Work done inside the poll must not trigger it again.
  const Polling quiet([] {});
  polling->poll_();
}

/// note_work for a pass over the arms. It is skipped for a few, where it would cost too much.
inline void note_pass(std::size_t arms) {
  if (arms > 64) note_work(arms);
}

}  // namespace klbandits
