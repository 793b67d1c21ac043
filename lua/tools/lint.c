/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/tools/lint.h"

#include "lua/api/files.h"
#include "lua/api/job.h"
#include "lua/tools/profile_names.h"
#include "lua/tools/scopes.h"

/* On the Lua stack: the globals, and two sets of names such as "limit" and "string.trim". */
enum {
    GLOBALS = 1,
    ASSIGNED,
    READ
};

struct spot {
    lua_State *lua;
    const char *file;
    const struct pg_use *use;
};

static const char read_a_file[] = "Read a file beside the policy with pilot.read or pilot.lines.";
static const char use_require[] = "Put the code in a file beside the policy, and require it.";
static const char do_without[] = "Do without it: a policy only computes.";

static const struct pg_pair substitutes[] = {
    {"io", read_a_file},
    {"os.execute", "Have the program write a file beside the policy, and read that."},
    {"os.getenv", "Read the job's variables from job.environment."},
    {"os.exit", "Return from the hook."},
    {"os.remove", do_without},
    {"os.rename", do_without},
    {"os.tmpname", do_without},
    {"os.setlocale", do_without},
    {"string.dump", do_without},
    {"debug", do_without},
    {"coroutine", "Use a loop or a closure."},
    {"dofile", use_require},
    {"loadfile", use_require},
    {"load", use_require},
    {"loadstring", use_require},
    {"package", use_require},
    {"module", "Return a table from the module's file."},
    {"warn", "Use slurm.log_error."},
    {"unpack", "Lua 5.4 calls it table.unpack."},
    {"table.getn", "Use the operator #."},
    {"math.pow", "Use the operator ^."},
    {"math.mod", "Use the operator %."},
    {"string.gfind", "Lua 5.4 calls it string.gmatch."},
    {"slurm.jobs", "A policy sees one job; keep rules about others in job_submit.lua."},
    {"slurm.reservations",
     "A policy sees one job; keep rules about reservations in job_submit.lua."},
};

static void report(const struct spot *spot, const char *kind, enum pg_severity severity,
                   const char *message, const char *remedy)
{
    if (!pg_lua_request_add_answer(PG_WIRE_LINT, kind))
        return;
    pg_lua_request_add_answer(PG_WIRE_LINT_SEVERITY, pg_severity_name(severity));
    pg_lua_request_add_answer(PG_WIRE_LINT_MESSAGE, pg_format(&pg_lua_request.pool, "%s:%u: %s",
                                                              pg_file_table_path(spot->file),
                                                              spot->use->name->line, message));
    pg_lua_request_add_answer(PG_WIRE_LINT_REMEDY, remedy);
}

static const char *about(const char *name, const char *predicate)
{
    return pg_format(&pg_lua_request.pool, "%s %s", name, predicate);
}

static const char *suggest(const char *table, const char *word, pg_strings names,
                           const char *otherwise)
{
    const char *closest = pg_closest(word, names);
    return closest ? pg_format(&pg_lua_request.pool, "Did you mean %s%s%s?", table,
                               *table ? "." : "", closest)
                   : otherwise;
}

static const char *full_name(const struct pg_use *use)
{
    return use->member ? pg_format(&pg_lua_request.pool, "%s.%s", use->name->text, use->member)
                       : use->name->text;
}

static bool has(lua_State *lua, int table, const char *key)
{
    table = lua_absindex(lua, table);
    lua_pushstring(lua, key);
    bool found = lua_rawget(lua, table) != LUA_TNIL;
    lua_pop(lua, 1);
    return found;
}

static void add_keys(lua_State *lua, int table, pg_strings *keys)
{
    table = lua_absindex(lua, table);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        PG_PUSH(&pg_lua_request.pool, keys, lua_tostring(lua, -2));
}

static pg_strings hook_names(void)
{
    pg_strings names = {0};
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        PG_PUSH(&pg_lua_request.pool, &names, pg_hook_names[hook]);
    return names;
}

static bool report_lack(const struct spot *spot, const char *name)
{
    for (size_t i = 0; i < PG_COUNT(substitutes); i++) {
        if (pg_equal(substitutes[i].key, name)) {
            report(spot, "sandbox", PG_ERROR, about(name, "is not available to a policy"),
                   substitutes[i].value);
            return true;
        }
    }
    return false;
}

static void check_field(const struct spot *spot)
{
    const struct pg_use *use = spot->use;
    enum pg_severity severity = use->role == PG_JOB ? PG_ERROR : PG_WARNING;
    pg_strings names = pg_lua_job_names();
    if (pg_after(use->member, "default_") || pg_after(use->member, "assoc_"))
        report(spot, "field", use->assigned ? severity : PG_WARNING,
               about(full_name(use), "is always nil, since Slurm does not give it to plugins"),
               "Keep rules about associations in job_submit.lua.");
    else if (!pg_strings_have(names, use->member))
        report(
            spot, "field", severity,
            about(full_name(use), use->assigned ? "is no field" : "is no field, and reads as nil"),
            suggest(use->name->text, use->member, names, "See the fields in reference/lua.md."));
    else if (use->assigned && !pg_lua_job_is_writable(use->member))
        report(spot, "field", severity, about(full_name(use), "cannot be written"),
               "Refuse the job instead, or keep the value in a local.");
}

/* A global that the policy sets and never reads is either a hook or a misspelling. */
static void check_definition(const struct spot *spot, const char *name)
{
    pg_strings hooks = hook_names();
    if (pg_strings_have(hooks, name))
        return;
    pg_strings read = {0};
    add_keys(spot->lua, READ, &read);
    if (pg_after(name, "slurm_job_"))
        report(spot, "hook", PG_ERROR, about(name, "is job_submit/lua's hook, and is never called"),
               pg_format(&pg_lua_request.pool, "Name it pilot_%s.", pg_after(name, "slurm_job_")));
    else if (pg_after(name, "pilot_") || pg_closest(name, hooks))
        report(
            spot, "hook", PG_ERROR, about(name, "is no hook, and is never called"),
            suggest("", name, hooks,
                    "The hooks are pilot_classify, pilot_submit, pilot_modify and pilot_launch."));
    else
        report(spot, "global", PG_WARNING, about(name, "is a global that is set and never read"),
               suggest("", name, read, "Correct its name, or remove it."));
}

static void check_member(const struct spot *spot, const char *table)
{
    const char *name = full_name(spot->use);
    if (lua_getfield(spot->lua, GLOBALS, table) == LUA_TTABLE && !pg_equal(table, "_G") &&
        !has(spot->lua, -1, spot->use->member) && !has(spot->lua, ASSIGNED, name) &&
        !has(spot->lua, ASSIGNED, table) && !report_lack(spot, name)) {
        pg_strings members = {0};
        add_keys(spot->lua, -1, &members);
        bool is_code = pg_after(name, "slurm.ESLURM_");
        report(
            spot, "global", is_code ? PG_WARNING : PG_ERROR,
            about(name, is_code ? "is not listed, and stands for slurm.ERROR" : "does not exist"),
            suggest(table, spot->use->member, members, "See reference/lua.md for what does."));
    }
    lua_pop(spot->lua, 1);
}

static void check_global(const struct spot *spot, pg_uses uses)
{
    const char *name = spot->use->name->text;
    if (spot->use->assigned && !spot->use->member) {
        if (!has(spot->lua, READ, name))
            check_definition(spot, name);
    } else if (has(spot->lua, GLOBALS, name)) {
        if (spot->use->member)
            check_member(spot, name);
    } else if (!has(spot->lua, ASSIGNED, name) && !report_lack(spot, name)) {
        pg_strings names = {0};
        PG_EACH (use, uses)
            if (use->role != PG_GLOBAL)
                PG_PUSH(&pg_lua_request.pool, &names, use->name->text);
        add_keys(spot->lua, ASSIGNED, &names);
        add_keys(spot->lua, GLOBALS, &names);
        report(spot, "global", PG_ERROR, about(name, "is never set, and reads as nil"),
               suggest("", name, names, "Declare it with `local` before this line."));
    }
}

static bool starts_statement(const struct pg_lexeme *lexeme)
{
    const struct pg_lexeme *before = lexeme - 1;
    static const char *const ends[] = {"then", "else", "do", "end", "repeat", ")", "}", "]", ";"};
    for (size_t i = 0; i < PG_COUNT(ends); i++)
        if (pg_lex_is(before, ends[i]))
            return true;
    return before->kind == PG_LEX_NAME || before->kind == PG_LEX_STRING;
}

static void check_call(const struct spot *spot)
{
    const char *module = pg_lex_literal_call(spot->use->name, NULL, "require");
    const char *name = module ? pg_files_module_name(module) : pg_lex_data_file(spot->use->name);
    pg_policy_files files = pg_file_table_all();
    PG_EACH (file, files)
        if (file->error && pg_equal(file->name, name))
            report(spot, "file", PG_ERROR, file->error,
                   module ? "require loads only Lua files from the policy's own folder."
                          : "Put the file in the policy's folder.");
    if (pg_equal(full_name(spot->use), "pilot.refuse") && starts_statement(spot->use->name))
        report(spot, "hook", PG_ERROR, "pilot.refuse refuses nothing unless it is returned",
               "Write `return pilot.refuse(...)`.");
}

static void check_use(const struct spot *spot, pg_uses uses)
{
    const struct pg_use *use = spot->use;
    if (use->role == PG_GLOBAL) {
        check_global(spot, uses);
        check_call(spot);
    } else if ((use->role == PG_JOB || use->role == PG_MAYBE_JOB) && use->member) {
        check_field(spot);
    } else if (use->role == PG_NODE && use->member && !pg_equal(use->member, "name")) {
        report(spot, "field", PG_ERROR, about(full_name(use), "is no field, and reads as nil"),
               "A node has only a name.");
    } else if (use->role == PG_UNGIVEN) {
        report(spot, "hook", PG_ERROR,
               about(use->name->text, "is always nil, since the hook gets no such argument"),
               "In pilot_submit the submitter is job.user_id; other rules stay in job_submit.lua.");
    } else if (use->declared && pg_strings_have(hook_names(), use->name->text) &&
               !has(spot->lua, ASSIGNED, use->name->text)) {
        report(spot, "hook", PG_ERROR, about(use->name->text, "is local, and so is never called"),
               "Remove the word `local`.");
    }
}

static pg_uses collect_globals(lua_State *lua, const struct pg_policy_file *file)
{
    pg_uses uses = pg_scopes_resolve(&pg_lua_request.pool,
                                     pg_lex(&pg_lua_request.pool, file->is_lua ? file->text : ""));
    PG_EACH (use, uses) {
        if (use->role != PG_GLOBAL)
            continue;
        bool through_g = use->member && pg_equal(use->name->text, "_G");
        lua_pushboolean(lua, true);
        if (use->assigned)
            lua_setfield(lua, ASSIGNED, through_g ? use->member : full_name(use));
        else
            lua_setfield(lua, READ, through_g ? use->member : use->name->text);
    }
    return uses;
}

void pg_lint(lua_State *lua)
{
    lua_settop(lua, 0);
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    pg_policy_files files = pg_file_table_all();
    pg_uses *uses = pg_alloc(&pg_lua_request.pool, files.count, sizeof *uses);
    for (size_t i = 0; i < files.count; i++)
        uses[i] = collect_globals(lua, &files.items[i]);
    for (size_t i = 0; i < files.count; i++)
        PG_EACH (use, uses[i])
            if (pg_lua_request.answer.count < (size_t)4 * PG_POLICY_MAX_LINES)
                check_use(&(struct spot){lua, files.items[i].name, use}, uses[i]);
    pg_profile_names_report();
}
