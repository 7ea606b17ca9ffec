pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE meshpipe_pipeline)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# The tests find meshpipe and the driver beside themselves.
add_test_program(meshpipe_split_driver drivers/split.c)
add_test_program(meshpipe_tests support/*.c kernels/*.c jobs/*.c)
target_link_libraries(meshpipe_tests PRIVATE PkgConfig::CRITERION)
add_dependencies(meshpipe_tests meshpipe meshpipe_split_driver)
add_test(NAME criterion COMMAND meshpipe_tests)

if(MESHPIPE_HAS_CUDA)
  find_package(CUDAToolkit)
  if(TARGET CUDA::cusparse)
    add_test_program(meshpipe_bench bench/*.c bench/*.cu)
    target_link_libraries(meshpipe_bench PRIVATE CUDA::cusparse)
  endif()
endif()
