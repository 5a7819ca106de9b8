# librowbridge exports only what rowbridge.h declares; the rest of the program is linked in, hidden.
file(GLOB LIBRARY_SOURCES CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(rowbridge_library SHARED ${LIBRARY_SOURCES})
set_target_properties(rowbridge_library PROPERTIES
    OUTPUT_NAME rowbridge
    EXPORT_NAME rowbridge
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    PUBLIC_HEADER ${CMAKE_CURRENT_LIST_DIR}/rowbridge.h)
target_include_directories(rowbridge_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_LIST_DIR}>)
target_link_libraries(rowbridge_library PRIVATE rowbridge_core)
