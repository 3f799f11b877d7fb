// A released path, which only forwards.
#pragma once

#include "klbandits/statistics/reward_model.hpp"
