// A released path, which only forwards.
#pragma once

#include "klbandits/policies/empirical_kl_ucb.hpp"
