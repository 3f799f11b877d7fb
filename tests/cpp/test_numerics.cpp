// The solvers and the generator, on whatever compiler and processor this is built for.
#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "klbandits/klbandits.hpp"

namespace testing::numerics {
namespace {

using namespace klbandits;

bool is_close(double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

void inversions_solve_their_equation(const Family& family) {
  for (const double mean : {0.05, 0.3, 0.5, 0.9}) {
    for (const double level : {1e-6, 1e-3, 0.04}) {
      const double lower = family.lower(mean, level);
      const double upper = family.upper(mean, level);
      REQUIRE(lower < mean);
      REQUIRE(mean < upper);
      REQUIRE(is_close(family.divergence(mean, lower), level, 1e-10));
      REQUIRE(is_close(family.divergence(mean, upper), level, 1e-10));
    }
  }
}

void every_instruction_set_gives_the_bits_of_single_calls(const Family& family) {
  std::vector<double> means;
  std::vector<double> levels;
  for (const double mean : {0.0, 5e-324, 1e-300, 1e-9, 0.2, 0.5, 1 - 0x1p-53, 1.0}) {
    for (const double level : {0.0, 5e-324, 1e-30, 1e-5, 0.5, 40.0, 800.0, 1e300, infinity}) {
      means.push_back(mean);
      levels.push_back(level);
    }
  }
  for (int set = 0; set <= static_cast<int>(detail::widest_instruction_set()); ++set) {
    detail::instruction_set = static_cast<detail::InstructionSet>(set);
    std::vector<double> ends(means.size());
    invert_many<Side::upper>(family, means, levels, ends);
    for (std::size_t i = 0; i < ends.size(); ++i) {
      REQUIRE(ends[i] == family.upper(means[i], levels[i]));
    }
  }
}

TEST_CASE("kinf on two points is the bernoulli divergence") {
  const std::array values{0.0, 1.0};
  const std::array weights{7.0, 3.0};
  const Atoms atoms{values, weights};
  REQUIRE(is_close(solve_kinf(atoms, 0.6, 1).value, Bernoulli().divergence(0.3, 0.6), 1e-12));
  REQUIRE(is_close(solve_kinf_upper(atoms, 0.1, 1).value, Bernoulli().upper(0.3, 0.1), 1e-12));
}

// Each size leaves another remainder after the vector loops.
TEST_CASE("kinf and its inversion agree at every size") {
  std::vector<double> values;
  std::vector<double> weights;
  for (int size = 1; size <= 70; ++size) {
    values.push_back(size / 70.0 - 0.01);
    weights.push_back(1 + size % 3);
    const Atoms atoms{values, weights};
    REQUIRE(
        is_close(solve_kinf(atoms, solve_kinf_upper(atoms, 0.05, 1).value, 1).value, 0.05, 1e-10));
  }
}

// The block that numpy.random.Philox gives for the same counter and key.
TEST_CASE("philox gives the published bits") {
  const Block expected{0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b,
                       0x7e68b68aec7ba23b};
  REQUIRE(philox({0, 0, 0, 0}, {0, 0}) == expected);
}

TEST_CASE("a product is exact") {
  // Volatile, so that the processor does the arithmetic and not the compiler.
  volatile double above = 1 + 0x1p-30;
  volatile double below = 1 - 0x1p-30;
  REQUIRE(exact_product(above, below).tail == -0x1p-60);
}

TEST_CASE("inversions are right in every family") {
  const std::array<Family, 8> families{
      Bernoulli{}, Binomial{5}, Poisson{},           Exponential{},
      Gamma{2.5},  Gaussian{2}, NegativeBinomial{3}, TiltedFamily({0, 0.4, 1}, {1, 2, 1})};
  for (const Family& family : families) {
    inversions_solve_their_equation(family);
    every_instruction_set_gives_the_bits_of_single_calls(family);
  }
}

}  // namespace
}  // namespace testing::numerics
