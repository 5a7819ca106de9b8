cmake_minimum_required(VERSION 3.22)
project(rowbridge VERSION 0.1.0 DESCRIPTION "A row store and a search index behind one query API" LANGUAGES C)

set(ROWBRIDGE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(ROWBRIDGE_TESTS "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_C_FLAGS_DEBUG "-O1 -g1")
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O3 -g1 -DNDEBUG")

add_compile_definitions(_GNU_SOURCE)
# Scores must round as Lucene's do, one operation at a time.
add_compile_options(-ffp-contract=off -fno-math-errno)
if(ROWBRIDGE_SANITIZE)
    add_compile_options(-fsanitize=${ROWBRIDGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${ROWBRIDGE_SANITIZE})
endif()
# POPCNT and SSE4.2, which every such processor has had since about 2010. Wider code is chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-march=x86-64-v2)
endif()
# `./run lint` makes these errors. A build does not, since each compiler's optimiser warns of different things.
set(STRICT_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    json-c libxxhash libzstd zlib libpcre2-8 icu-uc icu-i18n libcurl libmicrohttpd gnutls nettle)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(STEMMER_LIBRARY stemmer REQUIRED)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS store/*.c indexer/*.c query/*.c connectors/*.c)
list(FILTER SOURCES EXCLUDE REGEX "/connectors/cli/main\\.c$")
add_library(rowbridge_core STATIC ${SOURCES})
target_include_directories(rowbridge_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(rowbridge_core PUBLIC ROWBRIDGE_VERSION="${PROJECT_VERSION}")
target_compile_options(rowbridge_core PRIVATE ${STRICT_WARNINGS})
target_link_libraries(rowbridge_core PUBLIC PkgConfig::LIBRARIES ${CSV_LIBRARY} ${STEMMER_LIBRARY} Threads::Threads m)
target_link_options(rowbridge_core PUBLIC LINKER:--as-needed)

add_executable(rowbridge connectors/cli/main.c)
target_compile_options(rowbridge PRIVATE ${STRICT_WARNINGS})
target_link_libraries(rowbridge PRIVATE rowbridge_core)

include(connectors/console/console.cmake)
include(connectors/library/library.cmake)
include(connectors/package/install.cmake)
include(connectors/package/debian/debian.cmake)

if(ROWBRIDGE_TESTS)
    enable_testing()
    include(tests/tests.cmake)
endif()
