# SPDX-License-Identifier: GPL-2.0-or-later
# Reads slurm.h, preprocessed, and lists the texts and numbers of this release's job_desc_msg_t.
/^typedef struct/ { rows = "" }
$NF ~ /^\*?(argc|env_size|spank_job_env_size);$/ { next }
/^[ \t]*char \* ?[a-z_0-9]+;/ { rows = rows "TEXT(" name() ")\n" }
/^[ \t]*(u?int[0-9]+_t|time_t) [a-z_0-9]+;/ { rows = rows "NUMBER(" name() ")\n" }
/^} job_desc_msg_t;/ { printf "%s", rows; found = rows != "" }
END { exit !found }

function name(word) {
    word = $NF
    gsub(/[*;]/, "", word)
    return word
}
