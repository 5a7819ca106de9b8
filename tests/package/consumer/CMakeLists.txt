# Somebody else's project, which finds an installed rowbridge.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

find_package(rowbridge 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example PRIVATE rowbridge::rowbridge)
