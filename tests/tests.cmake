# Each NAME_test.c is a cmocka program and a test.
# Each NAME_bench.c is a benchmark program.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${SUPPORT_SOURCES})
target_compile_options(test_support PUBLIC -Wall -UNDEBUG)
target_compile_definitions(test_support PUBLIC
    ROWBRIDGE_PROGRAM="$<TARGET_FILE:rowbridge>" ROWBRIDGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC rowbridge_core PkgConfig::CMOCKA)

file(GLOB_RECURSE PROGRAM_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/*_test.c tests/*_bench.c)
foreach(source IN LISTS PROGRAM_SOURCES)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    if(name MATCHES "_test$")
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
    endif()
endforeach()

include(tests/library.cmake)
include(tests/fuzz/fuzz.cmake)
