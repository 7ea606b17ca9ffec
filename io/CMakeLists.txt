file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(meshpipe_io STATIC ${sources})
target_include_directories(meshpipe_io SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# A parallel HDF5's header includes MPI's.
target_link_libraries(meshpipe_io PUBLIC meshpipe_kernels HDF5::HDF5 MPI::MPI_C PkgConfig::JANSSON
                                         LibXml2::LibXml2 ZLIB::ZLIB PkgConfig::LIBDEFLATE)

# glibc has iconv built in, but a prefix with GNU libiconv, such as conda's, hides its header.
find_library(MESHPIPE_ICONV iconv)
if(MESHPIPE_ICONV)
  target_link_libraries(meshpipe_io PRIVATE ${MESHPIPE_ICONV})
endif()
