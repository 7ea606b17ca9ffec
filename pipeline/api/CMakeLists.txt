# The objects go both into the shared library and into the archive that the program links.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(meshpipe_api OBJECT ${sources})
target_link_libraries(meshpipe_api PRIVATE meshpipe_io)
target_sources(meshpipe_pipeline PRIVATE $<TARGET_OBJECTS:meshpipe_api>)

if(SKBUILD)
  add_subdirectory(python)
  return()
endif()

add_library(meshpipe_library SHARED $<TARGET_OBJECTS:meshpipe_api>)
add_library(meshpipe::meshpipe ALIAS meshpipe_library)
add_dependencies(meshpipe meshpipe_library) # So that all can be installed once the program is built.
target_link_libraries(meshpipe_library PRIVATE meshpipe_pipeline)
target_link_options(meshpipe_library PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# C++ programs would otherwise need the library of MPI's C++ bindings.
set(skip_mpi_cxx OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_definitions(meshpipe_library INTERFACE ${skip_mpi_cxx})
target_include_directories(meshpipe_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
set_target_properties(meshpipe_library PROPERTIES
                      OUTPUT_NAME meshpipe EXPORT_NAME meshpipe PUBLIC_HEADER meshpipe.h
                      VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS meshpipe_library EXPORT meshpipe-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(meshpipe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT meshpipe-targets NAMESPACE meshpipe::
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/meshpipe)
install(FILES meshpipe-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/meshpipe-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/meshpipe)

# Its paths are relative, so that it holds wherever the files are installed.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
list(TRANSFORM skip_mpi_cxx PREPEND -D)
string(JOIN " " mpi_cflags ${mpi_includes} ${skip_mpi_cxx})
string(JOIN " " mpi_libs ${MPI_C_LIBRARIES})
configure_file(meshpipe.pc.in meshpipe.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/meshpipe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
