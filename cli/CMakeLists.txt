find_package(CLI11 REQUIRED)
rehearse_layer(cli)
rehearse_optimise_less(rehearse_cli .)
target_link_libraries(rehearse_cli PUBLIC rehearse::analysis PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(rehearse main.cpp)
target_link_libraries(rehearse PRIVATE rehearse::cli)
rehearse_warnings(rehearse)
