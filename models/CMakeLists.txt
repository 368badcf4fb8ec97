rehearse_layer(models)
target_link_libraries(rehearse_models PUBLIC rehearse::platforms nlohmann_json::nlohmann_json
                      PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
