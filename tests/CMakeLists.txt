find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/install/main\\.cpp$")
add_executable(rehearse_tests ${sources})
add_dependencies(rehearse_tests rehearse)
target_link_libraries(rehearse_tests PRIVATE rehearse::cli doctest::doctest rapidcheck fmt::fmt)
target_compile_definitions(rehearse_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_property(SOURCE support/files.cpp PROPERTY COMPILE_DEFINITIONS
             REHEARSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" REHEARSE_PROGRAM="$<TARGET_FILE:rehearse>")
# Tests spend their time in the libraries, so optimising them would only slow the build.
target_compile_options(rehearse_tests PRIVATE -O0)
rehearse_warnings(rehearse_tests)
rehearse_unite_folders(rehearse_tests)

if(REHEARSE_FUZZER)
  add_executable(rehearse_fuzzer EXCLUDE_FROM_ALL fuzz/parsers.cpp)
  target_link_libraries(rehearse_fuzzer PRIVATE rehearse::analysis fmt::fmt)
  target_link_options(rehearse_fuzzer PRIVATE -fsanitize=fuzzer)
  # Coverage guides the fuzzer; where text is parsed, so do the operands of comparisons.
  foreach(layer sim platforms models scenarios analysis)
    target_compile_options(rehearse_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  target_compile_options(rehearse_scenarios PRIVATE -fsanitize-coverage=trace-cmp)
endif()

# Only so that it is linted: tests/install/try_all builds it as a project of its own.
add_executable(own_policy EXCLUDE_FROM_ALL install/main.cpp)
target_link_libraries(own_policy PRIVATE rehearse::scenarios)

# One test for each file. It exits with 77 if it lacks the measurements in ../shared.
list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
foreach(source IN LISTS sources)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  add_test(NAME ${name} COMMAND rehearse_tests --source-file=*tests/${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()

# Debian's Python is the one that has its packages.
find_program(REHEARSE_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
find_program(REHEARSE_PYTHON python3 REQUIRED)
file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/python/tests/test_*.py)
foreach(name IN LISTS python_tests)
  add_test(NAME ${name} COMMAND ${REHEARSE_PYTHON} -m pytest -q ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python TIMEOUT 900)
endforeach()

add_test(NAME slurm/sweep_on_slurm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm/sweep_on_slurm $<TARGET_FILE:rehearse>)
set_tests_properties(slurm/sweep_on_slurm PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
