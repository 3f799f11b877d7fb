// Any one of the families, chosen at run time.
#pragma once

#include <type_traits>
#include <utility>
#include <variant>

#include "klbandits/divergence/families.hpp"
#include "klbandits/divergence/tilted_family.hpp"

namespace klbandits {

/// A copyable value with the members that families.hpp lists. The default is Bernoulli.
class Family {
  using Choice = std::variant<Bernoulli, Binomial, Poisson, Exponential, Gamma, Gaussian,
                              NegativeBinomial, TiltedFamily>;

 public:
  Family() = default;

  template <class Kind>
    requires(!std::is_same_v<Kind, Family> && std::is_constructible_v<Choice, Kind>)
  Family(Kind kind) : choice_(std::move(kind)) {}  // NOLINT(misc-explicit-constructor)

  /// The family as a `Kind`, or null if it is another.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&choice_);
  }

  /// Calls `visitor` with the family as its own type.
  template <class Visitor>
  auto visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), choice_);
  }

  double divergence(double p, double q) const {
    return visit([=](const auto& kind) { return kind.divergence(p, q); });
  }
  double upper(double mean, double level) const {
    return visit([=](const auto& kind) { return kind.upper(mean, level); });
  }
  double lower(double mean, double level) const {
    return visit([=](const auto& kind) { return kind.lower(mean, level); });
  }
  double variance_at(double mean) const {
    return visit([=](const auto& kind) { return kind.variance_at(mean); });
  }
  double lowest() const {
    return visit([](const auto& kind) { return kind.lowest(); });
  }
  double highest() const {
    return visit([](const auto& kind) { return kind.highest(); });
  }
  bool convex() const {
    return visit([](const auto& kind) { return kind.convex(); });
  }

  friend bool operator==(const Family&, const Family&) = default;

 private:
  Choice choice_;
};

/// A view of a family as it is, or as that of the negated rewards. It has the same members.
class OrientedFamily {
 public:
  OrientedFamily(const Family& family, bool is_negated)
      : family_(&family), is_negated_(is_negated) {}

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
