// An entry is a file that is named by the hash of its recipe, and holds the code and then a checksum. It appears by
// renaming, so no reader sees half of one, and no lock is needed. Its time is that of its last use.
#include "tools/runtime/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ENTRY_SUFFIX ".sdk"
enum { DEFAULT_MEGABYTES = 256, KEY_DIGITS = 32 };

typedef struct {
    char *name;
    uint64_t size;
    struct timespec used;
} Entry;

static const char *nonempty_setting(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static uint64_t size_limit(void) {
    const char *megabytes = nonempty_setting("SD_CACHE_MB");
    char *end = NULL;
    double limit = megabytes ? strtod(megabytes, &end) : DEFAULT_MEGABYTES;
    if (megabytes && (*end || !(limit >= 0 && limit < 1e12)))
        fail(NO_LOC, "SD_CACHE_MB must be a number of megabytes, not '%s'", megabytes);
    return (uint64_t)(limit * (1 << 20));
}

// NULL if there is to be no cache.
static const char *cache_folder(void) {
    const char *chosen = nonempty_setting("SD_CACHE_DIR"), *caches = nonempty_setting("XDG_CACHE_HOME"),
               *home = nonempty_setting("HOME");
    if (!size_limit())
        return NULL;
    if (chosen)
        return chosen;
    if (caches && caches[0] == '/')
        return format("%s/sd", caches);
    return home ? format("%s/.cache/sd", home) : NULL;
}

static XXH128_hash_t key_of(Text recipe) { return XXH3_128bits(recipe, LEN(recipe)); }

static const char *entry_path(const char *folder, XXH128_hash_t key) {
    return format("%s/%016llx%016llx" ENTRY_SUFFIX, folder, (unsigned long long)key.high64,
                  (unsigned long long)key.low64);
}

// It depends on the key too, so that a sound entry under another's name does not pass.
static XXH128_hash_t checksum(XXH128_hash_t key, const char *code, size_t size) {
    return XXH3_128bits_withSeed(code, size, key.low64 ^ key.high64);
}

bool cache_find(Text recipe, Text *code) {
    const char *folder = cache_folder();
    XXH128_hash_t key = key_of(recipe), sum;
    int file = folder ? open(entry_path(folder, key), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    // The code is going to run, so it must come from this user or from root.
    struct stat status;
    bool found = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > (off_t)sizeof sum &&
                 (uint64_t)status.st_size <= MIN(size_limit(), INT32_MAX) &&
                 (status.st_uid == geteuid() || status.st_uid == 0);
    if (found) {
        size_t size = (size_t)status.st_size - sizeof sum;
        arrsetlen(*code, size);
        found = read(file, *code, size) == (ssize_t)size && read(file, &sum, sizeof sum) == sizeof sum &&
                XXH128_isEqual(sum, checksum(key, *code, size));
    }
    if (found)
        futimens(file, NULL);
    else
        arrfree(*code);
    close(file);
    return found;
}

// ---- Storing ----

static void make_folders(const char *path) {
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(intern_span(path, (size_t)(slash - path)), S_IRWXU);
    mkdir(path, S_IRWXU);
}

// What a writer that was killed has left behind counts too, and goes in its turn.
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) == 0;
}

static int oldest_first(const void *left, const void *right) {
    struct timespec a = ((const Entry *)left)->used, b = ((const Entry *)right)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static void trim(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    Entry *entries = NULL;
    uint64_t total = 0, limit = size_limit();
    for (struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (!is_ours(file->d_name) || fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        Entry entry = {NULL, (uint64_t)status.st_size, status.st_mtim};
        text_append(&entry.name, file->d_name);
        arrput(entries, entry);
        total += entry.size;
    }
    if (total > limit)
        qsort(entries, LEN(entries), sizeof *entries, oldest_first);
    FOR_EACH (entry, entries) {
        if (total > limit) {
            unlinkat(dirfd(folder), entry.name, 0);
            total -= entry.size;
        }
        arrfree(entry.name);
    }
    arrfree(entries);
    closedir(folder);
}

void cache_store(Text recipe, Text code) {
    const char *folder = cache_folder();
    if (!folder)
        return;
    make_folders(folder);
    XXH128_hash_t key = key_of(recipe), sum = checksum(key, code, LEN(code));
    const char *path = entry_path(folder, key);
    Text draft = NULL;
    text_printf(&draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    bool written = write(file, code, LEN(code)) == (ssize_t)LEN(code) && write(file, &sum, sizeof sum) == sizeof sum;
    written &= close(file) == 0;
    if (!written || rename(draft, path))
        unlink(draft);
    arrfree(draft);
    trim(folder);
}
