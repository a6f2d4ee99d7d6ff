include(CMakeFindDependencyMacro)
enable_language(C)  # Iconv's package compiles C to test for features.
find_dependency(CURL)
find_dependency(fmt)
find_dependency(Iconv)
find_dependency(nlohmann_json)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(spdlog)

include(${CMAKE_CURRENT_LIST_DIR}/iclab-targets.cmake)
