// A chosen arm, with its certificate or its probability.
#pragma once

#include <cstddef>

#include "klbandits/policy/certificates.hpp"
#include "klbandits/policy/offer.hpp"

namespace klbandits {

struct CertifiedChoice {
  std::size_t arm = no_arm;
  LeadCertificate certificate;
};

struct Choice {
  std::size_t arm = no_arm;
  double probability = 1;
};

}  // namespace klbandits
