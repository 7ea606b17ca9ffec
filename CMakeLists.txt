cmake_minimum_required(VERSION 3.24)
project(meshpipe VERSION 0.1.0 LANGUAGES C CXX)

option(MESHPIPE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(MESHPIPE_TESTS "Build the tests and the benchmark" OFF)
option(MESHPIPE_WERROR "Treat warnings as errors" OFF)
option(MESHPIPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(MESHPIPE_CUDA)
  include(CheckLanguage)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE) # Look again: a toolkit may have been installed since.
  endif()
  check_language(CUDA)
endif()
if(MESHPIPE_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for A100 and H100, and PTX for later cards.
    set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "GPU architectures")
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static) # So that the program starts where there is no CUDA.
  set(MESHPIPE_HAS_CUDA ON)
  message(STATUS "meshpipe: building the CUDA and CPU back ends")
else()
  message(STATUS "meshpipe: building the CPU back end only")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
# Only its headers: the shared library is built with exceptions.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE MP_VERSION="${PROJECT_VERSION}"
                        $<$<BOOL:${MESHPIPE_HAS_CUDA}>:MP_WITH_CUDA>)

# A fused multiply-add rounds once where the source says twice, and only on some processors.
set(host_flags -ffp-contract=off -fno-math-errno -Wall -Wextra -Wconversion -Wshadow)
set(cuda_flags --fmad=false -Xcompiler=-ffp-contract=off,-Wall,-Wextra,-Wconversion)
if(MESHPIPE_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
if(MESHPIPE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND host_flags ${sanitizers} -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(pipeline)
if(MESHPIPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
