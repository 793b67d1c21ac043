/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/discover/proposal.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/discover/workflows.h"
#include "cli/table.h"
#include "core/glob.h"
#include "os/accounts.h"

/* What tells a program from a person. */
#define LEAST_SUBMISSIONS 20
#define LEAST_HOURS 24
#define LEAST_HOURS_OF_DAY 18
#define NIGHT_HOURS 12

#define MOST_FAMILIES 100
#define MOST_LISTED_USERS 20
#define LONGEST_STEM 32
#define COMMENT_WIDTH 80
#define PLAIN_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"

/* Is there a stretch of the day, in whatever time zone, in which no job ever came? */
static bool rests_at_night(const struct pg_evidence *evidence)
{
    uint64_t two_days = (uint64_t)evidence->hours_of_day << 24 | evidence->hours_of_day;
    for (int dusk = 0; dusk < 24; dusk++)
        if (!(two_days >> dusk & ((1U << NIGHT_HOURS) - 1)))
            return true;
    return false;
}

/* A program counts on; a person submits train_v1 and train_v2 again and again. */
static bool numbers_its_jobs(const struct pg_evidence *evidence)
{
    return pg_name_shape_is_numbered(&evidence->family->shape) &&
           (evidence->names.count > evidence->submissions / 2 ||
            evidence->names.count == PG_CENSUS_MOST_NAMES);
}

static bool has_lasted(const struct pg_evidence *evidence)
{
    return __builtin_popcount(evidence->hours_of_day) >= LEAST_HOURS_OF_DAY ||
           (evidence->hours >= LEAST_HOURS && numbers_its_jobs(evidence) &&
            !rests_at_night(evidence));
}

/* One that keeps office hours is found only while at work, when a person's loop looks the same. */
static bool is_programs(struct pg_pool *pool, const struct pg_evidence *evidence)
{
    const struct pg_name_shape *shape = &evidence->family->shape;
    if (evidence->submissions < LEAST_SUBMISSIONS || pg_name_is_default(shape->example) ||
        !*pg_name_shape_stem(pool, shape))
        return false;
    return has_lasted(evidence) ||
           (evidence->current >= LEAST_SUBMISSIONS && numbers_its_jobs(evidence));
}

/* A dispatcher that names its pilots with UUIDs never uses one again. */
static bool is_workflows(const struct pg_evidence *evidence)
{
    return evidence->family->has_tasks ||
           (pg_workflow_could_name_a_run(evidence->family->shape.example) &&
            evidence->names.count < PG_CENSUS_MOST_NAMES &&
            evidence->names.count <= evidence->submissions / 2);
}

/* The number stands in for a name that is unknown, or that the configuration would misread. */
static const char *user_word(struct pg_pool *pool, uint32_t user_id)
{
    struct pg_user user = {.uid = user_id};
    pg_user_look_up(pool, &user);
    bool is_plain = !pg_empty(user.name) && !isdigit((unsigned char)*user.name) &&
                    !user.name[strspn(user.name, PLAIN_NAME_BYTES)];
    return is_plain ? user.name : pg_format(pool, "%u", user_id);
}

static pg_strings user_words(struct pg_pool *pool, pg_ids users)
{
    pg_strings words = {0};
    if (users.count <= MOST_LISTED_USERS)
        PG_EACH (user, users)
            PG_PUSH(pool, &words, user_word(pool, *user));
    return words;
}

static bool is_taken(const struct pg_proposals *proposals, const char *name)
{
    PG_EACH (profile, proposals->profiles)
        if (strcasecmp(profile->name, name) == 0)
            return true;
    return strcasecmp(name, "DEFAULT") == 0;
}

static const char *free_name(struct pg_pool *pool, const struct pg_proposals *proposals,
                             const char *stem)
{
    const char *name = pg_format(pool, "%.*s", LONGEST_STEM, stem);
    for (unsigned number = 2; is_taken(proposals, name); number++)
        name = pg_format(pool, "%.*s-%u", LONGEST_STEM, stem, number);
    return name;
}

static const struct pg_evidence *evidence_at(const void *item)
{
    return *(const struct pg_evidence *const *)item;
}

static int largest_first(const void *one, const void *other)
{
    const struct pg_evidence *left = evidence_at(one);
    const struct pg_evidence *right = evidence_at(other);
    if (left->jobs != right->jobs)
        return left->jobs > right->jobs ? -1 : 1;
    if (left->family->user_id != right->family->user_id)
        return left->family->user_id < right->family->user_id ? -1 : 1;
    return strcmp(left->family->shape.skeleton, right->family->shape.skeleton);
}

/* A '*' also matches separators, so "pilot-*" would take the jobs of a later "pilot-*-*". */
static int narrowest_first(const void *one, const void *other)
{
    size_t left = strlen(evidence_at(one)->family->shape.skeleton);
    size_t right = strlen(evidence_at(other)->family->shape.skeleton);
    if (left != right)
        return left > right ? -1 : 1;
    return largest_first(one, other);
}

/* Of how many of these families, its own included, would the family's profile take a job? */
static size_t count_matched(struct pg_pool *pool, const struct pg_family *family,
                            pg_evidence_list families)
{
    const char *pattern = pg_name_shape_pattern(pool, &family->shape);
    size_t count = 0;
    PG_EACH (other, families)
        count += (*other)->family->user_id == family->user_id &&
                 pg_glob_match(pool, pattern, (*other)->family->shape.example, &(pg_pairs){0});
    return count;
}

/* Removes the first family that hides the fewest others, as "pilot?*" would hide "pilot-*". */
static const struct pg_evidence *take_next(struct pg_pool *pool, pg_evidence_list *families)
{
    size_t best = 0;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < families->count && fewest > 1; i++) {
        size_t matched = count_matched(pool, families->items[i]->family, *families);
        if (matched < fewest) {
            fewest = matched;
            best = i;
        }
    }
    const struct pg_evidence *next = families->items[best];
    for (families->count--; best < families->count; best++)
        families->items[best] = families->items[best + 1];
    return next;
}

struct pg_proposals pg_propose(struct pg_pool *pool, const struct pg_census_result *census)
{
    struct pg_proposals proposals = {0};
    PG_EACH (preset, census->presets)
        PG_PUSH(pool, &proposals.profiles,
                (struct pg_proposal){.name = (*preset)->preset->name,
                                     .users = user_words(pool, (*preset)->users),
                                     .evidence = *preset});

    pg_evidence_list families = {0};
    PG_EACH (family, census->families)
        if (is_workflows(*family))
            proposals.tasks_left_out += (*family)->jobs;
        else if (is_programs(pool, *family))
            PG_PUSH(pool, &families, *family);
    if (families.count > MOST_FAMILIES) {
        PG_SORT(families, largest_first);
        proposals.families_left_out = families.count - MOST_FAMILIES;
        families.count = MOST_FAMILIES;
    }
    PG_SORT(families, narrowest_first);
    while (families.count) {
        const struct pg_evidence *evidence = take_next(pool, &families);
        const struct pg_name_shape *shape = &evidence->family->shape;
        const struct pg_proposal proposal = {
            .name = free_name(pool, &proposals, pg_name_shape_stem(pool, shape)),
            .pattern = pg_name_shape_pattern(pool, shape),
            .users = user_words(pool, evidence->users),
            .is_burst = !has_lasted(evidence),
            .evidence = evidence,
        };
        PG_PUSH(pool, &proposals.profiles, proposal);
    }
    return proposals;
}

const char *pg_proposal_comment(struct pg_pool *pool, const char *sentences)
{
    return pg_fold(pool, "# ", sentences, COMMENT_WIDTH);
}

static void add_cost(struct pg_text *text, const struct pg_cost *cost, enum pg_resource resource)
{
    struct pg_pool *pool = text->pool;
    struct pg_cost_unit unit = pg_cost_unit_for(cost, resource);
    pg_strings wastes = {0};
    if (!pg_cost_held(cost, resource))
        return;
    for (enum pg_fate fate = 0; fate < PG_FATE_UNMEASURED; fate++)
        PG_PUSH(pool, &wastes,
                pg_format(pool, "%s %s", pg_cost_of_fate(pool, cost, resource, fate, unit),
                          pg_fate_names[fate]));
    pg_text_format(text, "# %s %s-%s: %s.\n",
                   pg_cost_figure(pool, pg_cost_held(cost, resource), unit),
                   resource == PG_CORES ? "core" : "GPU", unit.name, pg_join(pool, wastes, ", "));
}

static void add_counts(struct pg_text *text, const struct pg_evidence *evidence)
{
    pg_text_format(text, "# %u job%s: %u requeued, %u ended within a minute.\n", evidence->jobs,
                   evidence->jobs == 1 ? "" : "s", evidence->requeued, evidence->ended_soon);
    add_cost(text, &evidence->cost, PG_CORES);
    add_cost(text, &evidence->cost, PG_GPUS);
}

static void add_preset(struct pg_text *text, const struct pg_proposal *proposal)
{
    const struct pg_evidence *evidence = proposal->evidence;
    const struct pg_preset *preset = evidence->preset;
    pg_text_format(text, "# %s.\n", preset->purpose);
    add_counts(text, evidence);
    if (evidence->presumed)
        pg_text_format(text, "# The preset goes by the script; %u counted by name alone.\n",
                       evidence->presumed);
    if (!proposal->users.count)
        pg_text_format(text, "# They are from %zu users, so the profile is for anyone.\n",
                       evidence->users.count);
    if (preset->advice)
        pg_text_add(text, pg_proposal_comment(text->pool, preset->advice));
    pg_text_format(text, "Profile=%s Preset=%s%s", proposal->name, preset->name, preset->settings);
}

static void add_family(struct pg_text *text, const struct pg_proposal *proposal)
{
    const struct pg_evidence *evidence = proposal->evidence;
    if (proposal->is_burst)
        pg_text_add(text, "# A program is submitting these now. Is it a dispatcher, or a "
                          "person's loop?\n");
    else
        pg_text_format(text, "# A program submits these: they came in %u different hours.\n",
                       evidence->hours);
    add_counts(text, evidence);
    pg_text_format(text, "Profile=%s MatchName=%s", proposal->name, proposal->pattern);
}

const char *pg_proposal_text(struct pg_pool *pool, const struct pg_proposal *proposal)
{
    struct pg_text text = {.pool = pool};
    if (proposal->pattern)
        add_family(&text, proposal);
    else
        add_preset(&text, proposal);
    if (proposal->users.count)
        pg_text_format(&text, " MatchUser=%s", pg_join(pool, proposal->users, ","));
    /* So that enforcing the file enforces no guess: an unknown workflow engine looks the same. */
    pg_text_add(&text, proposal->pattern ? " Mode=observe\n" : "\n");
    return pg_text_string(&text);
}
