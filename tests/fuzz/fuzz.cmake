# fuzz_test replays the seeds in any build. The fuzzer needs clang, and fuzzer-no-link among the sanitizers.
add_library(fuzz_targets STATIC tests/fuzz/targets.c tests/fuzz/values.c tests/fuzz/requests.c tests/fuzz/files.c
    tests/fuzz/hbase.c)
target_link_libraries(fuzz_targets PUBLIC test_support)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)

add_library(fuzz_entry OBJECT tests/fuzz/fuzzer.c)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(ROWBRIDGE_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_entry)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
