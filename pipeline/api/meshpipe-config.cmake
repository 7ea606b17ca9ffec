include(CMakeFindDependencyMacro)

# meshpipe.h includes mpi.h, which CMake can find only for a language that the project has.
if(CMAKE_C_COMPILER_LOADED)
  set(meshpipe_language C)
else()
  set(meshpipe_language CXX)
endif()
find_dependency(MPI COMPONENTS ${meshpipe_language})

if(NOT TARGET meshpipe::meshpipe)
  include(${CMAKE_CURRENT_LIST_DIR}/meshpipe-targets.cmake)
  target_link_libraries(meshpipe::meshpipe INTERFACE MPI::MPI_${meshpipe_language})
endif()
