// The largest of draws from beta posteriors, most of which are only bounded.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "klbandits/posterior/posterior.hpp"
#include "klbandits/random/gamma_strata.hpp"
#include "klbandits/random/philox.hpp"

namespace klbandits::detail {

/// A draw of an arm's odds, X / Y for two gamma variables. One word of the policy's generator holds
/// the prefixes of both, and each has a stream of its own for the rest. So a draw that is left
/// unfinished changes no other.
struct BetaDraw {
  GammaSampler x, y;
  GammaPrefix of_x, of_y;
  // The generator's key, and the position of the word.
  Key key;
  std::uint64_t position;

  static GammaPrefix prefix(std::uint64_t word, unsigned side) {
    return {static_cast<std::uint32_t>(word >> (32 * side))};
  }

  [[nodiscard]] KLBANDITS_INLINE DrawBounds bounds(const GammaStrata& strata) const {
    const DrawBounds top = strata.bounds(x, of_x, [this] { return rest(0); });
    const DrawBounds bottom = strata.bounds(y, of_y, [this] { return rest(1); });
    return {top.floor / bottom.ceiling, top.ceiling / bottom.floor};
  }

  [[nodiscard]] double finished(const GammaStrata& strata) const {
    return strata.draw(x, of_x, rest(0)) / strata.draw(y, of_y, rest(1));
  }

  [[nodiscard]] BasicGenerator<4> rest(unsigned side) const {
    return BasicGenerator<4>(key, {position, side, purpose::further_posterior_words});
  }
};

class BetaDraws {
 public:
  /// Draws from posteriors[arm] for each of the arms, and returns that with the highest odds.
  /// wins_tie(a, b) decides between equal ones.
  template <class WinsTie>
  std::size_t winner(std::span<const BetaPosterior> posteriors, std::span<const std::size_t> arms,
                     Generator& generator, WinsTie wins_tie) {
    words_.resize(arms.size());
    const std::span<std::uint64_t> words = words_;
    const Key key = generator.key();
    const std::uint64_t position = generator.position();
    generator.fill(words);
    const auto draw_of = [&](std::size_t i) -> BetaDraw {
      const BetaPosterior& law = posteriors[arms[i]];
      return {
          law.successes, law.failures, BetaDraw::prefix(words[i], 0), BetaDraw::prefix(words[i], 1),
          key,           position + i};
    };

    // The last winner is likely to set a bar that no other arm reaches.
    const std::size_t first = last_ < arms.size() ? last_ : 0;
    const GammaStrata& strata = *strata_;
    finalists_.clear();
    double bar = enter(draw_of(first), first, 0);
    for (std::size_t i = 0; i < arms.size(); ++i) {
      const BetaPosterior& law = posteriors[arms[i]];
      const GammaPrefix x = BetaDraw::prefix(words[i], 0), y = BetaDraw::prefix(words[i], 1);
      const bool has_lost = strata.is_accepted(law.successes, x) &&
                            strata.is_accepted(law.failures, y) &&
                            strata.ceiling(law.successes, x) < bar * strata.floor(law.failures, y);
      if (i != first && !has_lost) [[unlikely]] {
        bar = enter(draw_of(i), i, bar);
      }
    }

    std::erase_if(finalists_, [bar](const Finalist& each) { return each.odds < bar; });
    if (finalists_.size() > 1) {
      for (Finalist& each : finalists_) each.odds = draw_of(each.place).finished(strata);
    }
    const auto goes_before = [&](const Finalist& a, const Finalist& b) {
      return a.odds != b.odds ? a.odds > b.odds : wins_tie(arms[a.place], arms[b.place]);
    };
    last_ = std::ranges::min(finalists_, goes_before).place;
    return arms[last_];
  }

 private:
  struct Finalist {
    std::size_t place;
    double odds;  // a ceiling, until the draw is finished
  };

  /// Lists the arm if it may reach the bar. Returns the bar, or the arm's floor if that is higher.
  KLBANDITS_OUTLINE double enter(const BetaDraw& draw, std::size_t place, double bar) {
    const auto [floor, ceiling] = draw.bounds(*strata_);
    if (ceiling >= bar) finalists_.push_back({place, ceiling});
    return larger(floor, bar);
  }

  const GammaStrata* strata_ = &GammaStrata::instance();
  std::size_t last_ = 0;  // the place of the last winner
  // Reused between decisions, to avoid allocation.
  std::vector<std::uint64_t> words_;
  std::vector<Finalist> finalists_;
};

}  // namespace klbandits::detail
