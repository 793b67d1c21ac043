#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The shape of the source, as docs/architecture.md gives it: headers, includes and layers.

load ../harness/bats

setup() {
    cd "$TOP" || return
}

# The layers that each layer's files may include, beside their own.
declare -gA MAY_INCLUDE=(
    [base]=""
    [core]="base"
    [os]="base"
    [store]="base core os"
    [supervisor]="base core os store"
    [policy]="base core os store supervisor"
    [job_submit_lua]="base core os store"
    [checks]="base core os store launch"
    [launch]="base core os store"
    [slurm]="base core os store launch"
    [slurm_client]="base core os store slurm"
    [job_submit]="base core os store supervisor policy job_submit_lua launch slurm"
    [queue_worker]="base core os store slurm slurm_client"
    [spank]="base core os store supervisor policy checks launch slurm"
    [lua]="base core os store supervisor policy job_submit_lua slurm"
    [cli]="base core os store supervisor policy job_submit_lua checks launch slurm slurm_client"
)

# product_files PATTERN
product_files() {
    find plugins job_submit spank lua cli -name "$1" | sort
}

# Prints "FILE INCLUDED" for each include of ours, both as an include would spell them.
includes() {
    product_files '*.[ch]' | xargs grep -oP '^#\s*include "\K[^"]+' | sed 's|^plugins/||; s/:/ /'
}

# Takes the build's flags, so that it meets this machine's Slurm.
compile_command() {
    # shellcheck disable=SC2016 # make expands them
    make -s -C "$BUILD" print-compile --eval \
        'print-compile: ; @printf "%s\n" $(CC) $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) -Werror'
}

# compiles HEADER...: as one translation unit.
compiles() {
    { printf '#include "%s"\n' "$@" && echo 'typedef int not_empty;'; } |
        env -C "$BUILD" "${compile[@]}" -fsyntax-only -x c -
}

@test "every header compiles alone, and twice over" {
    mapfile -t compile < <(compile_command)
    for header in $(product_files '*.h'); do
        compiles "$header" "$header"
    done
}

@test "all headers compile together" {
    mapfile -t compile < <(compile_command)
    mapfile -t headers < <(product_files '*.h')
    compiles "${headers[@]}"
}

@test "includes run one way between layers" {
    wrong=()
    while read -r file included; do
        from=${file/#slurm\/client/slurm_client} to=${included/#slurm\/client/slurm_client}
        from=${from/#job_submit\/workers/queue_worker} to=${to/#job_submit\/workers/queue_worker}
        from=${from%%/*} to=${to%%/*}
        [[ " $from ${MAY_INCLUDE[$from]} " == *" $to "* && $included != *..* ]] ||
            wrong+=("$file must not include $included")
    done < <(includes)
    ((${#wrong[@]} == 0)) || fail "${wrong[@]}"
}

# x.c and x.h are one module.
@test "no module includes itself through others" {
    edges=$(includes | sed -E 's/\.[a-z]+( |$)/\1/g')
    assert_contains "$edges" "core/decide core/tag"
    tsort <<<"$edges" >/dev/null
}

# defined_in FILE...: our own global names.
defined_in() {
    nm --defined-only -j "$@" | grep '^pg_' | grep -v '[.]' | sort -u
}

# links_only PLUGIN OWN_FOLDER LAYER...
links_only() {
    local plugin=$BUILD/$2/$1 layer parts
    mapfile -t parts < <(find "$BUILD/$2" -name workers -prune -o -name '*.o' -print)
    for layer in "${@:3}"; do
        parts+=("$BUILD/plugins/lib$layer.a")
    done
    assert_contains "$(defined_in "$plugin")" pg_alloc
    assert_equal "$(comm -23 <(defined_in "$plugin") <(defined_in "${parts[@]}"))" ""
    # A shared object links with names missing, and would fail only when a daemon calls one.
    assert_equal "$(nm -u -j "$plugin" | grep '^pg_')" ""
}

@test "the controller plugin links its own layers, whole, and no other" {
    links_only job_submit_pilotguard.so job_submit base core os store supervisor policy job_submit_lua \
        launch slurm_daemon
}

@test "the node plugin links its own layers, whole, and no other" {
    links_only spank_pilotguard.so spank base core os store launch slurm_daemon
}
