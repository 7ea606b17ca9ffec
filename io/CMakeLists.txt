file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(meshpipe_io STATIC ${sources})
target_include_directories(meshpipe_io SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# A parallel HDF5's header includes MPI's.
target_link_libraries(meshpipe_io PUBLIC meshpipe_kernels HDF5::HDF5 MPI::MPI_C PkgConfig::JANSSON
                                         LibXml2::LibXml2 ZLIB::ZLIB PkgConfig::LIBDEFLATE
                                         PkgConfig::XML_CODECS)
if(MESHPIPE_NETCDF AND NETCDF_FOUND)
  target_compile_definitions(meshpipe_io PUBLIC MP_WITH_NETCDF)
  target_link_libraries(meshpipe_io PUBLIC PkgConfig::NETCDF)
  target_include_directories(meshpipe_io SYSTEM PRIVATE ${NETCDF_PREFIX}/include) # Debian's omits it.
else()
  message(STATUS "meshpipe: no netCDF, so no Exodus; install libnetcdf-pnetcdf-dev for it")
endif()
if(MESHPIPE_CGNS AND CGNS_INCLUDE_DIR AND CGNS_LIBRARY)
  target_compile_definitions(meshpipe_io PUBLIC MP_WITH_CGNS)
  target_include_directories(meshpipe_io SYSTEM PRIVATE ${CGNS_INCLUDE_DIR})
  target_link_libraries(meshpipe_io PUBLIC ${CGNS_LIBRARY})
else()
  message(STATUS "meshpipe: no CGNS library, so CGNS only in HDF5; install libcgns-dev for ADF")
endif()

# glibc has iconv built in, but a prefix with GNU libiconv, such as conda's, hides its header.
find_library(MESHPIPE_ICONV iconv)
if(MESHPIPE_ICONV)
  target_link_libraries(meshpipe_io PRIVATE ${MESHPIPE_ICONV})
endif()
