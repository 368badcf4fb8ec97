rehearse_layer(models)
target_link_libraries(rehearse_models PUBLIC rehearse::platforms)
