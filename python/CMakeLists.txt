# The package is importable from <build>/python. Its files are links, so an edit needs no build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rehearse)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rehearse rehearse/*.py rehearse/py.typed)
file(MAKE_DIRECTORY ${package}/bin)
if(PROJECT_BINARY_DIR PATH_EQUAL PROJECT_SOURCE_DIR)
  set(modules)  # They are in their place.
endif()
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rehearse/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../../rehearse ${package}/bin/rehearse SYMBOLIC)

if(SKBUILD)
  install(TARGETS rehearse DESTINATION rehearse/bin COMPONENT wheel)
endif()
