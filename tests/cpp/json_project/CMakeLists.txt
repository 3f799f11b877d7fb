# A user's project that asks for the JSON component, and for nothing else.
cmake_minimum_required(VERSION 3.21)
project(uses_json LANGUAGES CXX)

if(KLBANDITS_SOURCE)
  add_subdirectory(${KLBANDITS_SOURCE} klbandits)
else()
  find_package(klbandits CONFIG REQUIRED COMPONENTS json)
endif()

add_executable(uses_json uses_json.cpp)
target_link_libraries(uses_json PRIVATE klbandits::json)
