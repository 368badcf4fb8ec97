rehearse_layer(analysis)
rehearse_optimise_less(rehearse_analysis . output plan report runs sweep)
target_link_libraries(rehearse_analysis PUBLIC rehearse::scenarios
                      PRIVATE hdf5::hdf5_cpp hdf5::hdf5 nlohmann_json::nlohmann_json NLopt::nlopt_cxx TBB::tbb
                              PkgConfig::xxHash $<BUILD_INTERFACE:Eigen3::Eigen>)
set_property(SOURCE version.cpp PROPERTY COMPILE_DEFINITIONS REHEARSE_VERSION="${PROJECT_VERSION}")

# A sweep must not reuse what another build of the models gave.
file(GLOB_RECURSE simulating CONFIGURE_DEPENDS ../sim/*pp ../platforms/*pp ../models/*pp ../scenarios/*pp)
list(JOIN simulating "\n" listing)
file(CONFIGURE OUTPUT simulating_sources.txt CONTENT "${listing}\n" @ONLY)
add_custom_command(OUTPUT source_checksum.cpp DEPENDS ${simulating} ${CMAKE_CURRENT_BINARY_DIR}/simulating_sources.txt
                   COMMAND ${CMAKE_COMMAND} -DLIST=simulating_sources.txt -DOUTPUT=source_checksum.cpp
                           -P ${PROJECT_SOURCE_DIR}/cmake/SourceChecksum.cmake)
target_sources(rehearse_analysis PRIVATE source_checksum.cpp)

# Reports carry their scripts, so they open offline.
find_file(REHEARSE_CHART_JS chart.min.js PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js
          DOC "Chart.js 3, from libjs-chart.js" REQUIRED)
rehearse_embed(${CMAKE_CURRENT_BINARY_DIR}/page_files.inc ${REHEARSE_CHART_JS}
               ${CMAKE_CURRENT_SOURCE_DIR}/report/page/*)
target_include_directories(rehearse_analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
