cmake_minimum_required(VERSION 3.24)
file(STRINGS pipeline/api/meshpipe.h version REGEX "define MESHPIPE_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(meshpipe VERSION ${version} LANGUAGES C CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pipeline/api/meshpipe.h)
include(GNUInstallDirs)

option(MESHPIPE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(MESHPIPE_NETCDF "Read and write Exodus if netCDF is found" ON)
option(MESHPIPE_CGNS "Read CGNS files in ADF if the CGNS library is found" ON)
option(MESHPIPE_SERIAL_HDF5 "Accept a serial HDF5" OFF)
option(MESHPIPE_TESTS "Build the tests and the benchmark" OFF)
option(MESHPIPE_WERROR "Treat warnings as errors" OFF)
option(MESHPIPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MESHPIPE_FUZZ "Build the libFuzzer targets; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects serve the program, the shared library and the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

if(MESHPIPE_CUDA)
  include(CheckLanguage)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE) # Look again: a toolkit may have been installed since.
  endif()
  if(NOT DEFINED ENV{CUDACXX})
    find_program(nvcc nvcc PATHS /usr/local/cuda/bin NO_CACHE)
    if(nvcc)
      set(ENV{CUDACXX} ${nvcc})
    endif()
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
# HDF5_IS_PARALLEL is false for a parallel HDF5 2, whose compiler wrapper CMake cannot question.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h MESHPIPE_HDF5_IS_PARALLEL)
if(NOT MESHPIPE_HDF5_IS_PARALLEL AND NOT MESHPIPE_SERIAL_HDF5)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial, and meshpipe is tested with a "
                      "parallel one. Install libhdf5-openmpi-dev or load such a module, and configure "
                      "a fresh folder with -DHDF5_ROOT=PREFIX; or try -DMESHPIPE_SERIAL_HDF5=ON.")
endif()
find_package(LibXml2 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
# It inflates faster than zlib. zlib still deflates, as another library would change the output.
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(XML_CODECS REQUIRED IMPORTED_TARGET liblz4 liblzma) # For VTK's XML files.
# The netCDF must link our HDF5, which Debian's plain one does not.
if(MESHPIPE_NETCDF)
  pkg_search_module(NETCDF IMPORTED_TARGET netcdf-pnetcdf netcdf-mpi netcdf)
endif()
if(MESHPIPE_CGNS)
  find_path(CGNS_INCLUDE_DIR cgns_io.h)
  find_library(CGNS_LIBRARY cgns)
endif()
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
if(MESHPIPE_FUZZ)
  list(APPEND host_flags -fsanitize=fuzzer-no-link)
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

if(SKBUILD) # pip is building a wheel, which has only the program and the module.
  install(TARGETS meshpipe DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

install(TARGETS meshpipe)
install(FILES docs/meshpipe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES jobs/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME meshpipe)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN "*.1" EXCLUDE)
install(DIRECTORY jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/meshpipe USE_SOURCE_PERMISSIONS
        FILES_MATCHING REGEX "(\\.(toml|sbatch|py|xdmf|c)|CMakeLists\\.txt)$" PATTERN "__pycache__" EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The meshpipe project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Batch pipeline for large simulation meshes")
set(CPACK_PACKAGE_DESCRIPTION "Welds, smooths, decimates, refines and mends meshes on GPUs or CPUs under MPI.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenmpi-dev) # meshpipe.h includes mpi.h.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "paraview, python3-paraview, xvfb")
include(CPack)
