#include "tests/support/program.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

int shell_setup(void **state)
{
    shell *sh = calloc(1, sizeof *sh);
    require(sh != NULL);
    sh->dir = scratch_dir();
    *state = sh;
    return 0;
}

int shell_teardown(void **state)
{
    shell *sh = *state;
    buffer_free(&sh->output);
    free(sh);
    return 0;
}

void shell_write_file(const shell *sh, const char *name, slice content)
{
    file_path path;
    env_file *file;
    assert_ok(path_join(&path, &err, sh->dir, "%s", name));
    assert_ok(env_posix()->open(env_posix(), &file, path.text, ENV_CREATE, &err));
    assert_ok(file->write(file, content, 0, &err));
    env_file_close(file);
}

int shell_run(shell *sh, const char *command)
{
    /* A sanitizer's report must not pass for the exit status 1 of an ordinary failure. */
    buffer_clear(&sh->output);
    buffer_printf(&sh->output,
                  "exec 2>&1 </dev/null; cd '%s'; PATH=$(dirname '%s'):$PATH; unset ROWBRIDGE_URL ROWBRIDGE_INDEX_URL; "
                  "export ROWBRIDGE_DATA=data ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99; %s",
                  sh->dir, ROWBRIDGE_PROGRAM, command);
    FILE *child = popen(buffer_string(&sh->output), "r");
    require(child != NULL);
    buffer_clear(&sh->output);
    uint8_t chunk[4096];
    while (!feof(child) && !ferror(child))
        buffer_add(&sh->output, slice_of(chunk, fread(chunk, 1, sizeof chunk, child)));
    const int result = pclose(child);
    return WIFEXITED(result) ? WEXITSTATUS(result) : -1;
}

void shell_expect_at(shell *sh, int exit_status, const char *command, const char *const *parts, const char *file,
                     int line)
{
    const int got = shell_run(sh, command);
    const char *output = buffer_string(&sh->output);
    if (got != exit_status)
        check_fail(file, line, "%s\nexited with %d, not %d:\n%.4000s", command, got, exit_status, output);
    for (; *parts != NULL; parts++)
        if (strstr(output, *parts) == NULL)
            check_fail(file, line, "%s\ndid not print [%s]:\n%.4000s", command, *parts, output);
}
