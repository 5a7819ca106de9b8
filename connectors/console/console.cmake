# Embeds the files of page/ as they are, by writing the table that files.h declares.
file(GLOB CONSOLE_PATHS CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CONSOLE_PATHS})

set(CONSOLE_TYPE.html "text/html; charset=utf-8")
set(CONSOLE_TYPE.css "text/css; charset=utf-8")
set(CONSOLE_TYPE.js "text/javascript; charset=utf-8")
set(CONSOLE_TYPE.svg "image/svg+xml")

set(CONSOLE_ENTRIES "")
foreach(path IN LISTS CONSOLE_PATHS)
    cmake_path(GET path FILENAME name)
    cmake_path(GET path EXTENSION extension)
    if(DEFINED CONSOLE_TYPE${extension})
        file(SIZE ${path} size)
        file(READ ${path} bytes HEX)
        string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
        string(APPEND CONSOLE_ENTRIES
            "    {\"${name}\", \"${CONSOLE_TYPE${extension}}\", {(const uint8_t[]){${bytes}}, ${size}}},\n")
    endif()
endforeach()

file(CONFIGURE OUTPUT console_files.c CONTENT [[
#include "connectors/console/files.h"

const console_file CONSOLE_FILES[] = {
@CONSOLE_ENTRIES@    {0},
};
]] @ONLY)
target_sources(rowbridge_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/console_files.c)
