/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/json.h"

#include <jansson.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Far beyond any date, and small enough that no sum of times can overflow. */
#define LATEST_TIME_S ((json_int_t)1 << 40)

enum type {
    NAME, /* a text that must be there */
    TEXT,
    FLAG,
    NUMBER,
    TIME,
    STATE,
    OBJECT,
    LIST,
};

/* A struct's member and its stored key: the member's name, unless _AS gives one. Ends with {0}. */
struct member {
    const char *key;
    size_t offset;
    enum type type;
    const struct member *members; /* of the object, or of each of the list's items */
    size_t item_size;
};

/* Every PG_LIST is laid out like this one. */
typedef PG_LIST(char) any_list;

/* clang-format off */
#define M(owner, name, kind) M_AS(#name, owner, name, kind)
#define M_AS(key, owner, name, kind) {key, offsetof(struct owner, name), kind, NULL, 0}
#define M_OBJECT(owner, name, members) {#name, offsetof(struct owner, name), OBJECT, members, 0}
#define M_LIST(owner, name, item, members) M_LIST_AS(#name, owner, name, item, members)
#define M_LIST_AS(key, owner, name, item, members) \
    {key, offsetof(struct owner, name), LIST, members, sizeof(struct item)}

static const struct member settings_members[] = {
    M(pg_cluster_settings, cluster, TEXT),
    M(pg_cluster_settings, release, TEXT),
    M(pg_cluster_settings, started, TIME),
    M_AS("slurmd_timeout", pg_cluster_settings, slurmd_timeout_s, NUMBER),
    M_AS("kill_wait", pg_cluster_settings, kill_wait_s, NUMBER),
    M_AS("unkillable_timeout", pg_cluster_settings, unkillable_timeout_s, NUMBER),
    M_AS("epilog_timeout", pg_cluster_settings, epilog_timeout_s, NUMBER),
    M(pg_cluster_settings, has_epilog, FLAG),
    M(pg_cluster_settings, has_topology, FLAG),
    M(pg_cluster_settings, topology_takes_dynamic_nodes, FLAG),
    M(pg_cluster_settings, keeps_partitions, FLAG),
    M(pg_cluster_settings, keeps_partition_states, FLAG),
    M(pg_cluster_settings, hides_powered_down_nodes, FLAG),
    {0}};

static const struct member node_members[] = {
    M(pg_node, name, NAME),   M(pg_node, state, STATE),   M(pg_node, reason, TEXT),
    M(pg_node, address, TEXT), M(pg_node, port, NUMBER),  M(pg_node, slurmd_started, TIME),
    M(pg_node, placed, FLAG), M(pg_node, unplaced, FLAG), M(pg_node, listening, FLAG),
    M(pg_node, refusing, FLAG), M(pg_node, reason_set, TIME), {0}};

static const struct member job_members[] = {
    M(pg_queued_job, id, NUMBER),       M(pg_queued_job, label, NAME),
    M(pg_queued_job, restarts, NUMBER), M(pg_queued_job, admin_comment, TEXT),
    M(pg_queued_job, completing, FLAG), M(pg_queued_job, active, FLAG),
    M(pg_queued_job, pending, FLAG),    M(pg_queued_job, nodes, TEXT),
    M(pg_queued_job, required_nodes, TEXT), {0}};

static const struct member partition_members[] = {
    M(pg_partition, name, NAME),  M(pg_partition, nodes, TEXT),
    M(pg_partition, state, NAME), M(pg_partition, configured_state, TEXT), {0}};

static const struct member reservation_members[] = {
    M(pg_reservation, name, NAME), M(pg_reservation, nodes, TEXT), M(pg_reservation, start, TIME),
    M(pg_reservation, end, TIME),  M(pg_reservation, maint, FLAG),
    M(pg_reservation, overlap, FLAG), M(pg_reservation, repeats, FLAG), {0}};

static const struct member streak_members[] = {
    M(pg_streak, node, NAME),   M(pg_streak, profile, TEXT),  M(pg_streak, failures, NUMBER),
    M(pg_streak, reason, NAME), M(pg_streak, job_id, NUMBER), M(pg_streak, time, TIME),
    M(pg_streak, interleaved, FLAG), {0}};

static const struct member snapshot_members[] = {
    M(pg_snapshot, now, TIME),
    M_OBJECT(pg_snapshot, settings, settings_members),
    M_LIST(pg_snapshot, nodes, pg_node, node_members),
    M_LIST(pg_snapshot, jobs, pg_queued_job, job_members),
    M_LIST(pg_snapshot, partitions, pg_partition, partition_members),
    M_LIST(pg_snapshot, reservations, pg_reservation, reservation_members),
    M_LIST(pg_snapshot, streaks, pg_streak, streak_members), {0}};

static const struct member occurrence_members[] = {
    M(pg_occurrence, reason, NAME),  M(pg_occurrence, node, NAME),
    M(pg_occurrence, key, NAME),     M(pg_occurrence, since, TIME),
    M(pg_occurrence, tried, FLAG),   M(pg_occurrence, looks, NUMBER),
    M(pg_occurrence, signs, NUMBER), M(pg_occurrence, last_sign, TIME),
    M(pg_occurrence, address, TEXT), {0}};

static const struct member past_repair_members[] = {
    M(pg_past_repair, subject, NAME), M(pg_past_repair, time, TIME), {0}};

static const struct member memory_members[] = {
    M(pg_memory, cluster, TEXT),
    M_LIST_AS("sightings", pg_memory, occurrences, pg_occurrence, occurrence_members),
    M_LIST_AS("treatments", pg_memory, past_repairs, pg_past_repair, past_repair_members), {0}};

static const struct member limits_members[] = {
    M(pg_doctor_limits, grace, TIME), M(pg_doctor_limits, most_dead, TIME),
    M(pg_doctor_limits, cooldown, TIME), {0}};

static const struct member look_members[] = {
    M_OBJECT(pg_look, snapshot, snapshot_members),
    M_OBJECT(pg_look, memory, memory_members),
    M_OBJECT(pg_look, limits, limits_members), {0}};
/* clang-format on */

/* NOLINTBEGIN(misc-no-recursion): the tables above bound it. */

static json_t *encode_object(struct pg_pool *pool, const struct member *members, const char *from);

static json_t *encode_list(struct pg_pool *pool, const struct member *member, const void *from)
{
    any_list list;
    memcpy(&list, from, sizeof list);
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(
            array, encode_object(pool, member->members, list.items + i * member->item_size));
    return array;
}

/* NULL for what need not be written. */
static json_t *encode_value(struct pg_pool *pool, const struct member *member, const void *from)
{
    switch (member->type) {
    case NAME:
    case TEXT:
        return *(const char *const *)from
                   ? json_string(pg_printable(pool, *(const char *const *)from))
                   : NULL;
    case FLAG:
        return *(const bool *)from ? json_true() : NULL;
    case NUMBER:
        return *(const uint32_t *)from ? json_integer(*(const uint32_t *)from) : NULL;
    case TIME:
        return *(const int64_t *)from ? json_integer(*(const int64_t *)from) : NULL;
    case STATE:
        return json_string(pg_node_state_format(pool, *(const uint32_t *)from));
    case OBJECT:
        return encode_object(pool, member->members, from);
    case LIST:
        break;
    }
    return encode_list(pool, member, from);
}

static json_t *encode_object(struct pg_pool *pool, const struct member *members, const char *from)
{
    json_t *object = json_object();
    for (const struct member *member = members; member->key; member++) {
        json_t *value = encode_value(pool, member, from + member->offset);
        if (value)
            json_object_set_new(object, member->key, value);
    }
    return object;
}

static bool decode_object(struct pg_pool *pool, const struct member *members, const json_t *object,
                          char *to, struct pg_error *error);

static bool decode_list(struct pg_pool *pool, const struct member *member, const json_t *array,
                        void *to, struct pg_error *error)
{
    size_t count = json_array_size(array);
    any_list list = {pg_alloc(pool, count, member->item_size), count, count};
    memcpy(to, &list, sizeof list);
    for (size_t i = 0; i < count; i++)
        if (!decode_object(pool, member->members, json_array_get(array, i),
                           list.items + i * member->item_size, error))
            return false;
    return json_is_array(array);
}

static bool decode_value(struct pg_pool *pool, const struct member *member, const json_t *value,
                         void *to, struct pg_error *error)
{
    json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    switch (member->type) {
    case NAME:
    case TEXT:
        *(const char **)to = pg_copy(pool, json_string_value(value));
        return json_is_string(value);
    case FLAG:
        *(bool *)to = json_is_true(value);
        return json_is_boolean(value);
    case NUMBER:
        *(uint32_t *)to = (uint32_t)number;
        return number >= 0 && number <= UINT32_MAX;
    case TIME:
        *(int64_t *)to = number;
        return number >= 0 && number <= LATEST_TIME_S;
    case STATE:
        return pg_node_state_parse(pool, json_string_value(value), to);
    case OBJECT:
        return decode_object(pool, member->members, value, to, error);
    case LIST:
        break;
    }
    return decode_list(pool, member, value, to, error);
}

/* The innermost fault names its member. */
static bool decode_object(struct pg_pool *pool, const struct member *members, const json_t *object,
                          char *to, struct pg_error *error)
{
    if (!json_is_object(object))
        return false;
    for (const struct member *member = members; member->key; member++) {
        const json_t *value = json_object_get(object, member->key);
        bool needed = member->type == NAME || member->type == STATE || member->type == OBJECT;
        if ((!value && !needed) || decode_value(pool, member, value, to + member->offset, error))
            continue;
        if (!error->message)
            pg_fail(pool, error, "\"%s\" is %s", member->key, value ? "invalid" : "missing");
        return false;
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

static const char *encode(struct pg_pool *pool, const struct member *members, const void *from)
{
    json_t *object = json_pack("{si}", "version", PG_DOCTOR_FORMAT);
    json_t *rest = encode_object(pool, members, from);
    json_object_update(object, rest);
    char *dump = json_dumps(object, JSON_INDENT(1));
    const char *text = pg_format(pool, "%s\n", dump ? dump : "");
    free(dump);
    json_decref(rest);
    json_decref(object);
    return text;
}

static bool decode(struct pg_pool *pool, const struct member *members, const char *text, void *to,
                   struct pg_error *error)
{
    *error = (struct pg_error){0};
    json_error_t fault;
    json_t *object = json_loads(pg_skip_bom(text), 0, &fault);
    if (!object)
        return pg_fail(pool, error, "line %d: %s", fault.line, fault.text);
    bool decoded = json_integer_value(json_object_get(object, "version")) == PG_DOCTOR_FORMAT
                       ? decode_object(pool, members, object, to, error)
                       : pg_fail(pool, error, "\"version\" is not %d", PG_DOCTOR_FORMAT);
    json_decref(object);
    return decoded;
}

const char *pg_doctor_json_line(struct pg_pool *pool, json_t *object)
{
    char *dump = json_dumps(object, JSON_COMPACT | JSON_PRESERVE_ORDER);
    const char *line = dump ? pg_concat(pool, dump, "\n") : NULL;
    free(dump);
    json_decref(object);
    return line;
}

const char *pg_memory_encode(struct pg_pool *pool, const struct pg_memory *memory)
{
    return encode(pool, memory_members, memory);
}

bool pg_memory_decode(struct pg_pool *pool, const char *text, struct pg_memory *memory,
                      struct pg_error *error)
{
    struct pg_memory decoded = {0};
    if (!decode(pool, memory_members, text, &decoded, error))
        return false;
    pg_memory_sort(&decoded);
    *memory = decoded;
    return true;
}

const char *pg_look_encode(struct pg_pool *pool, const struct pg_look *look)
{
    return encode(pool, look_members, look);
}

bool pg_look_decode(struct pg_pool *pool, const char *text, struct pg_look *look,
                    struct pg_error *error)
{
    *look = (struct pg_look){0};
    if (!decode(pool, look_members, text, look, error))
        return false;
    pg_nodes_sort(look->snapshot.nodes);
    pg_memory_sort(&look->memory);
    return true;
}
