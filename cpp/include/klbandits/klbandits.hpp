// The whole library. Each header also stands alone, and including fewer compiles faster.
#pragma once

#include "klbandits/divergence/arrays.hpp"
#include "klbandits/divergence/family.hpp"
#include "klbandits/divergence/natural.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "klbandits/policies/divergence_sampling.hpp"
#include "klbandits/policies/dmed.hpp"
#include "klbandits/policies/empirical_kl_ucb.hpp"
#include "klbandits/policies/imed.hpp"
#include "klbandits/policies/improved_ucb.hpp"
#include "klbandits/policies/kl_ucb.hpp"
#include "klbandits/policies/kl_ucb_switch.hpp"
#include "klbandits/policies/npts.hpp"
#include "klbandits/policies/thompson.hpp"
#include "klbandits/policies/ucb.hpp"
#include "klbandits/simulation/simulate.hpp"
