/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/summary.h"

#include <jansson.h>
#include <string.h>

#include "base/path.h"
#include "base/units.h"
#include "cli/doctor/json.h"
#include "os/file.h"

#define SUMMARY_FILE "doctor-summary.json"

bool pg_doctor_summary_write(struct pg_pool *pool, const char *data_dir,
                             const struct pg_doctor_summary *summary, struct pg_error *error)
{
    json_t *nodes = json_object();
    PG_EACH (count, summary->counts)
        json_object_set_new(nodes, count->reason, json_integer(count->nodes));
    const char *line =
        pg_doctor_json_line(pool, json_pack("{si sI so}", "version", PG_DOCTOR_FORMAT, "time",
                                            (json_int_t)summary->time, "nodes", nodes));
    const char *path = pg_path_join(pool, data_dir, SUMMARY_FILE);
    return line ? pg_file_replace(pool, path, line, strlen(line), 0644, error)
                : pg_fail(pool, error, "cannot write %s: out of memory", path);
}

bool pg_doctor_summary_read(struct pg_pool *pool, const char *data_dir,
                            struct pg_doctor_summary *summary)
{
    struct pg_file file;
    if (!pg_file_read(pool, pg_path_join(pool, data_dir, SUMMARY_FILE), PG_MIB, &file,
                      &(struct pg_error){0}))
        return false;
    json_t *object = json_loads(file.bytes, 0, NULL);
    bool known = json_integer_value(json_object_get(object, "version")) == PG_DOCTOR_FORMAT;
    *summary =
        (struct pg_doctor_summary){.time = json_integer_value(json_object_get(object, "time"))};
    const json_t *nodes = json_object_get(object, "nodes");
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++) {
        json_int_t count = json_integer_value(json_object_get(nodes, diagnosis->reason));
        PG_PUSH(pool, &summary->counts,
                (struct pg_doctor_count){diagnosis->reason, (uint32_t)count});
    }
    json_decref(object);
    return known;
}
