/* The env seam on POSIX. */
#include "store/base/env.h"
#include "store/base/resident.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

typedef struct posix_file {
    env_file base;
    int descriptor;
    pthread_mutex_t map_lock;
    slice mapped;
    /* For overwrites: a writable mapping of the file from `window_offset` to what was then its end. */
    uint8_t *window;
    uint64_t window_offset, window_bytes;
    bool has_no_windows;
    char path[];
} posix_file;

static int descriptor_of(env_file *file)
{
    return ((posix_file *)file)->descriptor;
}

static status checked(int result, const char *action, const char *path, error_info *err)
{
    return result == 0 ? STATUS_OK : error_from_errno(err, errno, "%s %s", action, path);
}

static status file_read(env_file *file, void *to, size_t size, uint64_t offset, error_info *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(descriptor_of(file), (uint8_t *)to + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return error_set(err, STATUS_CORRUPT, "%s is cut short at offset %" PRIu64, file->path, offset + done);
        if (got < 0 && errno != EINTR)
            return error_from_errno(err, errno, "reading %s at offset %" PRIu64, file->path, offset + done);
        done += got > 0 ? (size_t)got : 0;
    }
    return STATUS_OK;
}

/* The kernel caches a file in pieces as large as its writes, and maps a whole piece when one byte of it is read.
 * With pieces of 2 MiB, a single search would add 100 MB to the resident size. */
static status file_write(env_file *file, slice bytes, uint64_t offset, error_info *err)
{
    enum { PIECE_BYTES = 64 * 1024 };
    for (size_t done = 0; done < bytes.size;) {
        const size_t left = bytes.size - done;
        const size_t size = left <= PIECE_BYTES ? left : PIECE_BYTES - (offset + done) % PIECE_BYTES;
        const ssize_t put = pwrite(descriptor_of(file), bytes.data + done, size, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return error_from_errno(err, errno, "writing %s", file->path);
        done += put > 0 ? (size_t)put : 0;
    }
    return STATUS_OK;
}

static status file_sync(env_file *file, error_info *err)
{
    return checked(fdatasync(descriptor_of(file)), "syncing", file->path, err);
}

static status file_size(env_file *file, uint64_t *out, error_info *err)
{
    struct stat facts = {0};
    const status rc = checked(fstat(descriptor_of(file), &facts), "measuring", file->path, err);
    *out = (uint64_t)facts.st_size;
    return rc;
}

static void close_window(posix_file *file)
{
    if (file->window_bytes > 0)
        munmap(file->window, file->window_bytes);
    file->window_bytes = 0;
}

/* A store into a mapping cannot fail, only kill the process. So there are windows only on file systems
 * that overwrite in place, where bytes that were once written need no more space, and their pages are
 * made writable up front by a call that does report failure. */
static void open_window(posix_file *file, uint64_t offset)
{
    struct statfs system;
    struct stat facts;
    close_window(file);
    file->has_no_windows = fstatfs(file->descriptor, &system) != 0 ||
                           (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC);
    if (file->has_no_windows || fstat(file->descriptor, &facts) != 0 || (uint64_t)facts.st_size <= offset)
        return;
    file->window_offset = offset - offset % (uint64_t)sysconf(_SC_PAGESIZE);
    const size_t size = (uint64_t)facts.st_size - file->window_offset;
    file->window = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, (off_t)file->window_offset);
    file->window_bytes = file->window != MAP_FAILED ? size : 0;
    file->has_no_windows = file->window_bytes == 0 || madvise(file->window, size, MADV_POPULATE_WRITE) != 0;
    if (file->has_no_windows)
        close_window(file);
}

static bool window_holds(const posix_file *file, uint64_t offset, size_t size)
{
    return file->window_bytes > 0 && offset >= file->window_offset &&
           offset + size <= file->window_offset + file->window_bytes;
}

static status file_overwrite(env_file *base, slice bytes, uint64_t offset, error_info *err)
{
    posix_file *file = (posix_file *)base;
    pthread_mutex_lock(&file->map_lock);
    if (!window_holds(file, offset, bytes.size) && !file->has_no_windows)
        open_window(file, offset);
    const bool mapped = window_holds(file, offset, bytes.size);
    if (mapped)
        slice_copy_to(file->window + (offset - file->window_offset), bytes);
    pthread_mutex_unlock(&file->map_lock);
    return mapped ? STATUS_OK : file_write(base, bytes, offset, err);
}

static status file_truncate(env_file *base, uint64_t size, error_info *err)
{
    posix_file *file = (posix_file *)base;
    pthread_mutex_lock(&file->map_lock);
    close_window(file);
    const status rc = checked(ftruncate(file->descriptor, (off_t)size), "resizing", base->path, err);
    pthread_mutex_unlock(&file->map_lock);
    return rc;
}

static status file_map(env_file *base, slice *out, error_info *err)
{
    posix_file *file = (posix_file *)base;
    uint64_t size;
    status rc = file_size(base, &size, err);
    pthread_mutex_lock(&file->map_lock);
    if (rc == STATUS_OK && size > 0 && file->mapped.size == 0) {
        const void *start = mmap(NULL, size, PROT_READ, MAP_SHARED, file->descriptor, 0);
        if (start == MAP_FAILED) {
            rc = error_from_errno(err, errno, "mapping %s", file->path);
        } else {
            file->mapped = slice_of(start, size);
            resident_add(file->mapped);
        }
    }
    *out = file->mapped;
    pthread_mutex_unlock(&file->map_lock);
    return rc;
}

static void file_close(env_file *base)
{
    posix_file *file = (posix_file *)base;
    if (file->mapped.size > 0) {
        resident_remove(file->mapped);
        munmap((void *)file->mapped.data, file->mapped.size);
    }
    close_window(file);
    close(file->descriptor);
    pthread_mutex_destroy(&file->map_lock);
    free(file);
}

static status posix_open(env *e, env_file **out, const char *path, env_mode mode, error_info *err)
{
    static const int flags[] = {[ENV_READ] = O_RDONLY,
                                [ENV_UPDATE] = O_RDWR,
                                [ENV_CREATE] = O_RDWR | O_CREAT | O_TRUNC,
                                [ENV_LOCK] = O_RDWR | O_CREAT};
    (void)e;
    *out = NULL;
    const int descriptor = open(path, flags[mode] | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return error_from_errno(err, errno, "opening %s", path);
    /* flock, unlike fcntl's locks, also keeps out a second opener in this process. */
    if (mode == ENV_LOCK && flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        const int number = errno;
        close(descriptor);
        return number == EWOULDBLOCK ? error_set(err, STATUS_LOCKED, "%s is held by another process", path)
                                     : error_from_errno(err, number, "locking %s", path);
    }
    const size_t path_bytes = strlen(path) + 1;
    posix_file *file = calloc(1, sizeof *file + path_bytes);
    if (file == NULL) {
        close(descriptor);
        return error_no_memory(err);
    }
    memcpy(file->path, path, path_bytes);
    file->base = (env_file){file->path,    file_read, file_write, file_sync,     file_size,
                            file_truncate, file_map,  file_close, file_overwrite};
    file->descriptor = descriptor;
    pthread_mutex_init(&file->map_lock, NULL);
    *out = &file->base;
    return STATUS_OK;
}

static status posix_rename(env *e, const char *from, const char *to, error_info *err)
{
    (void)e;
    return checked(rename(from, to), "renaming", from, err);
}

static status posix_remove(env *e, const char *path, error_info *err)
{
    (void)e;
    return checked(remove(path), "removing", path, err);
}

static status posix_make_dir(env *e, const char *path, error_info *err)
{
    (void)e;
    return checked(mkdir(path, S_IRWXU) != 0 && errno != EEXIST, "creating", path, err);
}

static status posix_sync_dir(env *e, const char *path, error_info *err)
{
    (void)e;
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return error_from_errno(err, errno, "opening %s", path);
    const status rc = checked(fsync(descriptor), "syncing", path, err);
    close(descriptor);
    return rc;
}

static bool is_folder(const char *dir, const struct dirent *entry)
{
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    /* Some file systems give no type with the name. */
    char path[PATH_MAX];
    struct stat facts;
    return snprintf(path, sizeof path, "%s/%s", dir, entry->d_name) < PATH_MAX && lstat(path, &facts) == 0 &&
           S_ISDIR(facts.st_mode);
}

static status posix_list(env *e, const char *path, env_visit *visit, void *context, error_info *err)
{
    (void)e;
    DIR *dir = opendir(path);
    if (dir == NULL)
        return error_from_errno(err, errno, "listing %s", path);
    status rc = STATUS_OK;
    while (rc == STATUS_OK) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (entry == NULL) {
            rc = checked(errno, "listing", path, err);
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        rc = visit(context, entry->d_name, is_folder(path, entry), err);
    }
    closedir(dir);
    return rc;
}

static int64_t posix_now_ms(env *e)
{
    (void)e;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

env *env_posix(void)
{
    static env posix = {posix_open,     posix_rename, posix_remove, posix_make_dir,
                        posix_sync_dir, posix_list,   posix_now_ms};
    return &posix;
}
