// Runs the tests of the topic that the argument names.
#include <map>
#include <string>

#include "check.hpp"

namespace testing {

namespace allocations {
void run_all();
}
namespace certificates {
void run_all();
}
namespace leaps {
void run_all();
}
namespace numerics {
void run_all();
}
namespace policies {
void run_all();
}
namespace screens {
void run_all();
}
namespace simulation {
void run_all();
}
namespace specs {
void run_all();
}
namespace verdicts {
void run_all();
}

}  // namespace testing

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> topics{
      {"allocations", testing::allocations::run_all},
      {"certificates", testing::certificates::run_all},
      {"leaps", testing::leaps::run_all},
      {"numerics", testing::numerics::run_all},
      {"policies", testing::policies::run_all},
      {"screens", testing::screens::run_all},
      {"simulation", testing::simulation::run_all},
      {"specs", testing::specs::run_all},
      {"verdicts", testing::verdicts::run_all},
  };
  topics.at(words[1])();
  return testing::failures == 0 ? 0 : 1;
}
