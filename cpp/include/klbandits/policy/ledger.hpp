// A released path, which only forwards.
#pragma once

#include "klbandits/statistics/arm_statistics.hpp"
