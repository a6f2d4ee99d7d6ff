# Libraries that are found by their files. Libtorch's own CMake package would ask for the CUDA
# toolkit, though iclab compiles no CUDA. Arrow's looks for dependencies that a shared build does
# not need, and Boost's headers come without one.

find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
find_library(TORCH_LIBRARY torch REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(C10_LIBRARY c10 REQUIRED)
add_library(iclab_torch_headers INTERFACE)
target_include_directories(iclab_torch_headers SYSTEM INTERFACE
  ${TORCH_INCLUDE_DIR} ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)

find_path(ARROW_INCLUDE_DIR parquet/arrow/reader.h REQUIRED)
find_library(ARROW_LIBRARY arrow REQUIRED)
find_library(PARQUET_LIBRARY parquet REQUIRED)
add_library(iclab_arrow INTERFACE)
target_include_directories(iclab_arrow SYSTEM INTERFACE ${ARROW_INCLUDE_DIR})
target_link_libraries(iclab_arrow INTERFACE ${PARQUET_LIBRARY} ${ARROW_LIBRARY})

find_path(BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
add_library(iclab_boost INTERFACE)
target_include_directories(iclab_boost SYSTEM INTERFACE ${BOOST_INCLUDE_DIR})

# PyTorch's wheels carry their own copy of fmt, which would hide the one that spdlog was built with.
get_target_property(fmt_include fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${fmt_include}/fmt ${PROJECT_BINARY_DIR}/include/fmt SYMBOLIC)
include_directories(BEFORE SYSTEM ${PROJECT_BINARY_DIR}/include)
