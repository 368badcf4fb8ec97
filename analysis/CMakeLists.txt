rehearse_layer(analysis)
target_link_libraries(rehearse_analysis PUBLIC rehearse::scenarios
                      PRIVATE hdf5::hdf5_cpp hdf5::hdf5 nlohmann_json::nlohmann_json NLopt::nlopt_cxx TBB::tbb)
set_property(SOURCE version.cpp PROPERTY COMPILE_DEFINITIONS REHEARSE_VERSION="${PROJECT_VERSION}")
