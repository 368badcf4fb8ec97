rehearse_layer(platforms)
target_link_libraries(rehearse_platforms PUBLIC rehearse::sim)
