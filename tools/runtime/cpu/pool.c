// The process's pool of threads. It runs one job at a time, and starts its threads when a job first needs them.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for sched_getaffinity and pthread_getattr_np
#endif
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "tools/runtime/cpu/cpu.h"
#include "tools/runtime/device.h"

enum {
    MAX_THREADS = 256,
    STACK_MARGIN = 1 << 16,
};
// A thread stays awake this long after a job, since launches tend to come in a row.
static const double SPIN_SECONDS = 50e-6;

typedef struct {
    Job *job;
    atomic_uint_fast64_t next_part;
} Progress;

static struct {
    pthread_mutex_t owner; // held by the thread whose job this is
    pthread_mutex_t lock;  // for the rest
    pthread_cond_t offered, finished;
    uint32_t threads;
    Progress *progress;
    atomic_uint vacancies; // for workers on the job
    atomic_uint busy;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

// A job with atomics writes this if it can, and then is the only one. Otherwise it reads it, as others may.
static pthread_rwlock_t atomics = PTHREAD_RWLOCK_INITIALIZER;

uint32_t core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : MIN(CPU_COUNT(&cores), MAX_THREADS);
}

// Returns false if none was left.
static bool run_next_part(Progress *progress) {
    Job *job = progress->job;
    uint64_t part = progress->next_part++;
    if (part < job->parts && !job->run_part(job, part))
        progress->next_part = job->parts;
    return part < job->parts;
}

// Returns how many this thread has run.
static uint64_t run_remaining_parts(Progress *progress) {
    uint64_t count = 0;
    while (run_next_part(progress))
        count++;
    return count;
}

// The caller's share shows what a part takes.
static void work_and_measure(Progress *progress) {
    double start = seconds_now();
    uint64_t count = run_remaining_parts(progress);
    if (count)
        progress->job->seconds = (seconds_now() - start) / (double)count * (double)progress->job->parts;
}

// Spins for a while, until the counter is zero or is not.
static void spin_until(const atomic_uint *counter, bool is_zero) {
    double start = seconds_now();
    while ((*counter == 0) != is_zero && seconds_now() - start < SPIN_SECONDS)
        continue;
}

static void *serve(void *unused) {
    (void)unused;
    for (;;) {
        spin_until(&pool.vacancies, false);
        pthread_mutex_lock(&pool.lock);
        while (!pool.vacancies)
            pthread_cond_wait(&pool.offered, &pool.lock);
        pool.vacancies--;
        pool.busy++;
        Progress *progress = pool.progress;
        pthread_mutex_unlock(&pool.lock);

        run_remaining_parts(progress);

        pthread_mutex_lock(&pool.lock);
        pool.vacancies = 0;
        if (--pool.busy == 0)
            pthread_cond_signal(&pool.finished);
        pthread_mutex_unlock(&pool.lock);
    }
    return NULL;
}

// A child process has none of the threads.
static void forget_threads(void) {
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.owner, NULL);
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.offered, NULL);
    pthread_cond_init(&pool.finished, NULL);
    pthread_rwlock_init(&atomics, NULL);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_threads); }

static int start_threads(uint32_t wanted) {
    if (pool.threads >= wanted)
        return 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigset_t all, callers; // signals are for the program's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int error = 0;
    pthread_t thread;
    while (pool.threads < wanted && !(error = pthread_create(&thread, &attributes, serve, NULL)))
        pool.threads++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_attr_destroy(&attributes);
    return pool.threads ? 0 : error;
}

static void offer(Progress *progress, uint32_t workers) {
    pthread_mutex_lock(&pool.lock);
    pool.progress = progress;
    pool.vacancies = workers;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.offered);
}

// Whoever finds no part left closes the vacancies, so that nobody waits for a worker that has yet to wake.
static void wait_for_workers(bool has_worked) {
    if (has_worked)
        spin_until(&pool.busy, true);
    pthread_mutex_lock(&pool.lock);
    if (has_worked)
        pool.vacancies = 0;
    while (pool.busy || pool.vacancies)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

static int share(Progress *progress, bool caller_works) {
    progress->job->is_alone = false;
    // If another thread's job has the cores, this one goes on alone.
    while (caller_works && pthread_mutex_trylock(&pool.owner))
        if (!run_next_part(progress))
            return 0;
    if (!caller_works)
        pthread_mutex_lock(&pool.owner);
    const Job *job = progress->job;
    uint32_t workers = MIN(job->most_threads, job->parts) - caller_works;
    int error = start_threads(workers);
    if (!error)
        offer(progress, workers);
    if (caller_works)
        work_and_measure(progress);
    wait_for_workers(caller_works);
    pthread_mutex_unlock(&pool.owner);
    return caller_works ? 0 : error;
}

static uint64_t stack_room(void) {
    static _Thread_local uintptr_t lowest, highest;
    pthread_attr_t attributes;
    if (!highest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *base = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &base, &size);
        pthread_attr_destroy(&attributes);
        lowest = (uintptr_t)base;
        highest = lowest + size;
    }
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here > lowest && here < highest ? here - lowest : 0; // a coroutine has a stack of its own
}

static int run_parts(Job *job, double start) {
    Progress progress = {job, 0};
    if (job->stack_bytes + STACK_MARGIN > stack_room())
        return share(&progress, false);
    if (job->parts == 1 || job->most_threads == 1) {
        run_remaining_parts(&progress);
        return 0;
    }
    while (!job->is_long && seconds_now() - start < WORTH_SHARING_SECONDS)
        if (!run_next_part(&progress))
            return 0;
    return share(&progress, true);
}

int run_job(Job *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    job->is_alone = job->has_atomics && pthread_rwlock_trywrlock(&atomics) == 0;
    if (job->has_atomics && !job->is_alone)
        pthread_rwlock_rdlock(&atomics);
    double start = seconds_now();
    job->seconds = 0;
    int error = run_parts(job, start);
    if (job->has_atomics)
        pthread_rwlock_unlock(&atomics);
    if (job->seconds == 0)
        job->seconds = seconds_now() - start;
    return error;
}
