file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$|/pipeline/api/")
add_library(meshpipe_pipeline STATIC ${sources})
target_link_libraries(meshpipe_pipeline PUBLIC meshpipe_io meshpipe_kernels MPI::MPI_C)

# It links the library's code statically, so that it runs wherever it is copied.
add_executable(meshpipe cli/main.c)
target_link_libraries(meshpipe PRIVATE meshpipe_pipeline)
# Once installed, it still finds libraries that came from modules.
set_target_properties(meshpipe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                          INSTALL_RPATH_USE_LINK_PATH ON)

add_subdirectory(api)
