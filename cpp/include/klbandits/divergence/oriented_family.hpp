// A family as it is, or as that of the negated rewards.
#pragma once

#include "klbandits/divergence/family.hpp"

namespace klbandits {

/// A view of a family, with the members that families.hpp lists.
class OrientedFamily {
 public:
  OrientedFamily(const Family& family, bool is_negated)
      : family_(&family), is_negated_(is_negated) {}

  [[nodiscard]] bool is_negated() const { return is_negated_; }

  [[nodiscard]] double divergence(double p, double q) const {
    return family_->divergence(turned(p), turned(q));
  }
  [[nodiscard]] double upper(double mean, double level) const {
    return is_negated_ ? turned(family_->lower(turned(mean), level)) : family_->upper(mean, level);
  }
  [[nodiscard]] double lower(double mean, double level) const {
    return is_negated_ ? turned(family_->upper(turned(mean), level)) : family_->lower(mean, level);
  }
  [[nodiscard]] double variance_at(double mean) const { return family_->variance_at(turned(mean)); }
  [[nodiscard]] double lowest() const {
    return turned(is_negated_ ? family_->highest() : family_->lowest());
  }
  [[nodiscard]] double highest() const {
    return turned(is_negated_ ? family_->lowest() : family_->highest());
  }
  [[nodiscard]] bool convex() const { return family_->convex(); }

 private:
  /// Not -x, since the solvers do not expect a negative zero.
  [[nodiscard]] double turned(double x) const { return is_negated_ ? 0 - x : x; }

  const Family* family_;
  bool is_negated_;
};

}  // namespace klbandits
