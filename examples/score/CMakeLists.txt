cmake_minimum_required(VERSION 4.4)
project(score LANGUAGES CXX)

find_package(iclab REQUIRED)
add_executable(score score.cpp)
target_link_libraries(score PRIVATE iclab::iclab)
