rehearse_layer(models)
target_link_libraries(rehearse_models PUBLIC rehearse::platforms PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
