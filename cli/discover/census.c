/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/discover/census.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/discover/workflows.h"
#include "core/tag.h"

#define SOON_S 60
#define HOUR_S 3600
#define SLOTS 65536
/* These bound the memory, and keep one user's random names from crowding out the others'. */
#define MOST_FAMILIES 100000
#define MOST_FAMILIES_OF_USER 2000
/* Each script costs the controller a request. */
#define MOST_SCRIPTS 2000
#define MOST_SCRIPTS_OF_FAMILY 20

enum mark {
    QUEUED = 1 << 0,
    REQUEUED = 1 << 1,
    ENDED_SOON = 1 << 2,
    PRESUMED = 1 << 3,
    SUBMISSION = 1 << 4,
    CURRENT = 1 << 5,
    RESIZED = 1 << 6,   /* the same run goes on in another row */
    FOLLOWING = 1 << 7, /* not the first sighting of its job, so only its holding counts */
};

/* A job in the queue, or one of its runs in accounting. */
struct sighting {
    struct pg_family *family; /* NULL if there was no room for it */
    uint32_t id, user_id;
    uint32_t submitted;
    struct pg_holding holding;
    uint16_t name;  /* its hash */
    uint8_t preset; /* counted from 1; 0 for none */
    uint8_t marks;
};

struct pg_census {
    struct pg_pool *pool;
    struct pg_span span;
    pg_presets presets;
    PG_LIST(struct sighting) sightings;
    struct pg_family *families[SLOTS]; /* chains, by a hash of the user and the skeleton */
    uint16_t families_of_user[SLOTS];  /* users whose ids collide share the allowance */
    bool user_has_hashes[SLOTS];       /* in some family, right after the stem */
    uint32_t family_count, scripts_asked, unreadable_scripts;
};

struct pg_census *pg_census_create(struct pg_pool *pool, struct pg_span span)
{
    struct pg_census *census = PG_NEW(pool, struct pg_census);
    census->pool = pool;
    census->span = span;
    census->presets = pg_presets_load(pool);
    return census;
}

static size_t slot_of(uint32_t user_id, const char *skeleton)
{
    return (pg_hash(skeleton, strlen(skeleton)) + user_id) % SLOTS;
}

static struct pg_family *find_family(const struct pg_census *census, uint32_t user_id,
                                     const char *skeleton)
{
    struct pg_family *family = census->families[slot_of(user_id, skeleton)];
    while (family && !(family->user_id == user_id && pg_equal(family->shape.skeleton, skeleton)))
        family = family->next;
    return family;
}

/*
 * The widest family whose hash could start in this name's stem, as "pilot*" for "pilotfa3c"; or
 * NULL. *shortened is then the name with that family's stem.
 */
static struct pg_family *find_wider_family(const struct pg_census *census, struct pg_pool *scratch,
                                           uint32_t user_id, const char *name,
                                           const char **shortened)
{
    struct pg_family *widest = NULL;
    while (census->user_has_hashes[user_id % SLOTS] &&
           (name = pg_name_shorten_stem(scratch, name))) {
        struct pg_family *family = find_family(census, user_id, pg_name_skeleton(scratch, name));
        if (family && pg_name_shape_has_hash_after_stem(&family->shape)) {
            widest = family;
            *shortened = name;
        }
    }
    return widest;
}

static struct pg_family *join_family(struct pg_census *census, struct pg_pool *scratch,
                                     uint32_t user_id, const char *name)
{
    struct pg_family *family = find_wider_family(census, scratch, user_id, name, &name);
    const char *skeleton = pg_name_skeleton(scratch, name);
    if (!family)
        family = find_family(census, user_id, skeleton);
    if (family) {
        pg_name_shape_add(&family->shape, name);
        bool *has_hashes = &census->user_has_hashes[user_id % SLOTS];
        *has_hashes = *has_hashes || pg_name_shape_has_hash_after_stem(&family->shape);
        return family;
    }
    uint16_t *of_user = &census->families_of_user[user_id % SLOTS];
    if (census->family_count == MOST_FAMILIES || *of_user == MOST_FAMILIES_OF_USER)
        return NULL;
    census->family_count++;
    ++*of_user;

    struct pg_family **chain = &census->families[slot_of(user_id, skeleton)];
    family = PG_NEW(census->pool, struct pg_family);
    *family = (struct pg_family){user_id, pg_name_shape_of(census->pool, name), .next = *chain};
    return *chain = family;
}

static const char *sample_script(struct pg_census *census, struct pg_pool *scratch,
                                 struct pg_family *family, uint32_t id,
                                 pg_script_reader *read_script)
{
    if (!read_script || !family || family->scripts_asked == MOST_SCRIPTS_OF_FAMILY ||
        census->scripts_asked == MOST_SCRIPTS)
        return NULL;
    family->scripts_asked++;
    census->scripts_asked++;
    const char *script = read_script(scratch, id);
    census->unreadable_scripts += !script;
    return script;
}

static void note_script(struct pg_family *family, const struct pg_preset *preset)
{
    if (preset && !preset->profile->match_script.count)
        return;
    family->scripts_disagree |= family->has_scripts && family->preset_of_scripts != preset;
    family->preset_of_scripts = preset;
    family->has_scripts = true;
}

static const struct pg_preset *presume(const struct pg_census *census, struct pg_pool *scratch,
                                       const struct pg_family *family, const char *name)
{
    if (family && family->has_scripts && !family->scripts_disagree && !pg_name_is_default(name))
        return family->preset_of_scripts;
    return pg_presets_guess(scratch, census->presets, name);
}

static unsigned marks_of(const struct pg_queued_job *job, pg_unix_time now)
{
    bool is_over = !job->pending && !job->active;
    unsigned marks = 0;
    if (job->restarts || pg_equal(job->state, "REQUEUED"))
        marks |= REQUEUED;
    if (is_over && !pg_equal(job->state, "RESIZING") && !pg_empty(job->nodes) && job->started &&
        job->ended && job->ended - job->started < SOON_S)
        marks |= ENDED_SOON;
    /* One task of an array has the id that is in all their labels. */
    if (strtoul(job->label, NULL, 10) == job->id)
        marks |= SUBMISSION;
    if (job->pending || job->active || now - job->submitted < HOUR_S)
        marks |= CURRENT;
    return marks;
}

static void add(struct pg_census *census, const struct pg_queued_job *job,
                pg_script_reader *read_script, unsigned marks, pg_millis used)
{
    struct pg_pool_start start;
    struct pg_pool scratch = PG_POOL_IN(&start);
    const char *name = job->name ? job->name : "";
    struct pg_family *family = join_family(census, &scratch, job->user_id, name);
    const char *script = sample_script(census, &scratch, family, job->id, read_script);
    const struct pg_preset *preset = pg_presets_match(&scratch, census->presets, name, script);
    if (script) {
        note_script(family, preset);
    } else if (!preset) {
        preset = presume(census, &scratch, family, name);
        marks |= preset ? PRESUMED : 0;
    }
    if (family && !preset && !family->has_tasks)
        family->has_tasks = pg_workflow_has_task(&scratch, name, job->comment, script);
    struct pg_tag tag;
    bool is_tagged = pg_tag_read(&scratch, job->admin_comment, &tag);
    struct pg_holding holding =
        pg_holding_of(job, is_tagged ? tag.reason : NULL, used, census->span);
    pg_pool_clear(&scratch);

    PG_PUSH(census->pool, &census->sightings,
            (struct sighting){
                .family = family,
                .id = job->id,
                .user_id = job->user_id,
                .submitted = (uint32_t)job->submitted,
                .holding = holding,
                .name = (uint16_t)pg_hash(name, strlen(name)),
                .preset = (uint8_t)(preset ? preset - census->presets.items + 1 : 0),
                .marks = (uint8_t)(marks | marks_of(job, census->span.until)),
            });
}

void pg_census_add_queued(struct pg_census *census, const struct pg_queued_job *job,
                          pg_script_reader *read_script)
{
    add(census, job, read_script, QUEUED, 0);
}

void pg_census_add_accounted(struct pg_census *census, const struct pg_queued_job *run,
                             pg_millis used)
{
    add(census, run, NULL, pg_equal(run->state, "RESIZING") ? RESIZED : 0, used);
}

static int compare(uint32_t one, uint32_t other)
{
    return (one > other) - (one < other);
}

/* A job's sightings come together, with the queue's first, which knows most. */
static int by_job(const void *one, const void *other)
{
    const struct sighting *left = one;
    const struct sighting *right = other;
    if (left->id != right->id)
        return compare(left->id, right->id);
    if (left->user_id != right->user_id)
        return compare(left->user_id, right->user_id);
    return compare(right->marks & QUEUED, left->marks & QUEUED);
}

static int by_submission(const void *one, const void *other)
{
    return compare(((const struct sighting *)one)->submitted,
                   ((const struct sighting *)other)->submitted);
}

/* Each job's first sighting comes to speak for it. A second run in accounting shows a requeue. */
static uint32_t merge_sightings(struct pg_census *census)
{
    PG_SORT(census->sightings, by_job);
    struct sighting *job = NULL;
    uint32_t jobs = 0;
    size_t runs = 0;
    PG_EACH (sighting, census->sightings) {
        if (!job || job->id != sighting->id || job->user_id != sighting->user_id) {
            job = sighting;
            jobs++;
            runs = 0;
        }
        runs += !(sighting->marks & (QUEUED | RESIZED));
        job->marks |= (uint8_t)(sighting->marks & (REQUEUED | ENDED_SOON));
        if (runs > 1)
            job->marks |= REQUEUED;
        if (sighting == job)
            continue;
        sighting->marks |= FOLLOWING;
        sighting->family = job->family;
        sighting->preset = job->preset;
        /* Accounting has the run that the queue has, and may know how it was used. */
        if (job->marks & QUEUED && sighting->submitted >= job->submitted &&
            sighting->holding.amounts[PG_CORES])
            job->holding = (struct pg_holding){0};
    }
    return jobs;
}

/* Some jobs came before their wider family was known. */
static void fold_families(struct pg_census *census)
{
    for (size_t slot = 0; slot < SLOTS; slot++) {
        for (struct pg_family *family = census->families[slot]; family; family = family->next) {
            struct pg_pool_start start;
            struct pg_pool scratch = PG_POOL_IN(&start);
            const char *shortened = NULL;
            family->wider = find_wider_family(census, &scratch, family->user_id,
                                              family->shape.example, &shortened);
            if (family->wider) {
                pg_name_shape_merge(&family->wider->shape, &family->shape, shortened);
                family->wider->has_tasks |= family->has_tasks;
            }
            pg_pool_clear(&scratch);
        }
    }
    PG_EACH (job, census->sightings)
        if (job->family && job->family->wider)
            job->family = job->family->wider;
}

static void add_name(struct pg_pool *pool, struct pg_evidence *evidence, uint16_t hash)
{
    if (evidence->names.count == PG_CENSUS_MOST_NAMES)
        return;
    PG_EACH (name, evidence->names)
        if (*name == hash)
            return;
    PG_PUSH(pool, &evidence->names, hash);
}

/* Jobs must come in the order of their hours. */
static void count_job(struct pg_pool *pool, struct pg_evidence *evidence,
                      const struct sighting *job)
{
    uint32_t hour = job->submitted / HOUR_S;
    pg_cost_add(&evidence->cost, &job->holding);
    if (job->marks & FOLLOWING)
        return;
    if (!pg_ids_have(evidence->users, job->user_id))
        PG_PUSH(pool, &evidence->users, job->user_id);
    evidence->jobs++;
    evidence->requeued += (job->marks & REQUEUED) != 0;
    evidence->ended_soon += (job->marks & ENDED_SOON) != 0;
    evidence->presumed += (job->marks & PRESUMED) != 0;
    if (!(job->marks & SUBMISSION))
        return;
    evidence->submissions++;
    add_name(pool, evidence, job->name);
    evidence->current += (job->marks & CURRENT) != 0;
    evidence->hours += !evidence->hours || hour != evidence->last_hour;
    evidence->last_hour = hour;
    evidence->hours_of_day |= 1U << hour % 24;
}

static struct pg_evidence *evidence_of(struct pg_pool *pool, struct pg_family *family,
                                       pg_evidence_list *families)
{
    if (!family->evidence) {
        family->evidence = PG_NEW(pool, struct pg_evidence);
        family->evidence->family = family;
        PG_PUSH(pool, families, family->evidence);
    }
    return family->evidence;
}

struct pg_census_result pg_census_finish(struct pg_census *census)
{
    struct pg_pool *pool = census->pool;
    uint32_t jobs = merge_sightings(census);
    fold_families(census);
    PG_SORT(census->sightings, by_submission);

    struct pg_census_result result = {.jobs = jobs,
                                      .unreadable_scripts = census->unreadable_scripts};
    struct pg_evidence *of_presets = pg_alloc(pool, census->presets.count, sizeof *of_presets);
    PG_EACH (job, census->sightings) {
        if (job->preset)
            count_job(pool, &of_presets[job->preset - 1], job);
        else if (job->family)
            count_job(pool, evidence_of(pool, job->family, &result.families), job);
        else
            result.unsorted_jobs += !(job->marks & FOLLOWING);
    }
    for (size_t i = 0; i < census->presets.count; i++) {
        of_presets[i].preset = &census->presets.items[i];
        if (of_presets[i].jobs)
            PG_PUSH(pool, &result.presets, &of_presets[i]);
    }
    return result;
}
