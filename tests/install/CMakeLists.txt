# A project of its own that uses Rehearse: the installed one, or with -DREHEARSE_GIT=URL one that it fetches.
cmake_minimum_required(VERSION 3.25)
project(own_policy LANGUAGES CXX)

if(REHEARSE_GIT)
  include(FetchContent)
  FetchContent_Declare(rehearse GIT_REPOSITORY ${REHEARSE_GIT} GIT_TAG ${REHEARSE_TAG})
  FetchContent_MakeAvailable(rehearse)
else()
  find_package(rehearse 0.1 REQUIRED)
endif()

set(OWN_SOURCE main.cpp CACHE FILEPATH "The program to build")
add_executable(own_policy ${OWN_SOURCE})
target_link_libraries(own_policy PRIVATE rehearse::scenarios)
