-- SPDX-License-Identifier: GPL-2.0-or-later
---@meta
-- A policy's API, for the Lua language server. Add this file to workspace.library.
-- luacheck: globals pilot slurm test

---@class Job
---@field account string?
---@field admin_comment string? The tag is added afterwards.
---@field alloc_node string? Read only.
---@field array_inx string?
---@field comment string?
---@field dependency string?
---@field exc_nodes string?
---@field features string?
---@field licenses string?
---@field mail_user string?
---@field name string?
---@field network string?
---@field partition string? nil if the submitter named none.
---@field qos string?
---@field req_nodes string?
---@field reservation string?
---@field script string? nil for srun and salloc.
---@field std_err string?
---@field std_in string?
---@field std_out string?
---@field tres_per_job string?
---@field tres_per_node string?
---@field tres_per_socket string?
---@field tres_per_task string?
---@field wckey string?
---@field work_dir string?
---@field begin_time integer Seconds since 1970; 0 for at once.
---@field cpus_per_task integer
---@field group_id integer Read only.
---@field het_job_offset integer Read only.
---@field mail_type integer
---@field max_cpus integer
---@field max_nodes integer
---@field min_cpus integer
---@field min_nodes integer
---@field nice integer Offset by slurm.NICE_OFFSET.
---@field ntasks_per_node integer
---@field ntasks_per_socket integer
---@field num_tasks integer
---@field pn_min_cpus integer
---@field pn_min_memory integer Raw; prefer min_mem_per_cpu and min_mem_per_node.
---@field pn_min_tmp_disk integer
---@field priority integer
---@field req_switch integer
---@field requeue integer Forced to 0 afterwards, unless the profile has Requeue=allow.
---@field shared integer
---@field threads_per_core integer
---@field time_limit integer Minutes; slurm.NO_VAL if not given.
---@field time_min integer Minutes; slurm.NO_VAL if not given.
---@field user_id integer Read only.
---@field warn_flags integer slurm.KILL_JOB_BATCH signals the script; 0 signals only srun's steps.
---@field warn_signal integer The signal's number, as in sbatch --signal; 0 for none.
---@field warn_time integer Seconds before the time limit.
---@field argc integer Read only.
---@field argv table<integer, string>? Read only. Counts from 0.
---@field captures table<string, string> Read only. What the profile's {words} matched.
---@field claims Claims? Read only. In pilot_launch, of the token in use.
---@field end_time integer? Read only. In pilot_launch, when the time limit ends.
---@field environment table<string, string?> Its variables can be assigned to.
---@field gres string? Another name for tres_per_node.
---@field job_id integer? Read only. nil at submission.
---@field min_mem_per_cpu integer? Megabytes.
---@field min_mem_per_node integer? Megabytes.
---@field profile string? Read only. nil in pilot_classify.
---@field spank_job_env table<integer, string>? Read only. Counts from 0.
---@field user_name string? Read only.

---@class Claims
---@field path string
---@field sub string?
---@field iss string?
---@field kid string?
---@field scope string?
---@field jti string?
---@field iat integer?
---@field exp integer?

---@class Node
---@field name string

---@class Finding
---@field reason string Such as "token-missing".
---@field severity "error"|"warning"|"info"
---@field message string
---@field detail string?
---@field remedy string

---@class Refusal
---@alias Verdict Refusal|integer|nil
---@alias Logger fun(format: any, ...: any)

---Chooses a profile. Every job pays for this hook.
---@param job Job
---@return string? profile
function pilot_classify(job) end

---Edits or refuses a pilot as it is submitted.
---@param job Job
---@return Verdict
function pilot_submit(job) end

---Edits or refuses an update of a pilot. Fields that it leaves alone are unset.
---@param update Job
---@return Verdict
function pilot_modify(update) end

---Refuses a pilot on its node, or waives findings.
---@param job Job
---@param node Node
---@param findings Finding[]
---@return Verdict
function pilot_launch(job, node, findings) end

pilot = {}

---Makes a refusal, for a hook to return. Further arguments are as for string.format.
---@param format string
---@return Refusal
---@nodiscard
function pilot.refuse(format, ...) end

---In pilot_submit: has this job's launch check a token.
---@param path string
function pilot.add_token(path) end

---In pilot_submit: has this job's launch check a path, for writing too if it ends in ":rw".
---@param path string
function pilot.add_bind(path) end

---In pilot_submit: has this job's launch check that "HOST:PORT" accepts a TCP connection.
---@param address string
function pilot.add_address(address) end

---In pilot_launch: lets the pilot start despite a token or bind finding.
---@param finding Finding
function pilot.waive(finding) end

---The text of a file in the policy's folder.
---@param name string
---@return string
function pilot.read(name) end

---Such a file's lines, trimmed, less the blank ones and those that start with "#".
---@param name string
---@return string[]
function pilot.lines(name) end

---@class Slurm
---@field SUCCESS integer
---@field ERROR integer
---@field FAILURE integer
---@field NO_VAL8 integer
---@field NO_VAL16 integer
---@field NO_VAL integer
---@field NO_VAL64 integer
---@field INFINITE16 integer
---@field INFINITE integer
---@field INFINITE64 integer
---@field MEM_PER_CPU integer
---@field NICE_OFFSET integer
---@field KILL_JOB_BATCH integer
---@field JOB_SHARED_NONE integer
---@field JOB_SHARED_OK integer
---@field JOB_SHARED_USER integer
---@field JOB_SHARED_MCS integer
---@field MAIL_JOB_BEGIN integer
---@field MAIL_JOB_END integer
---@field MAIL_JOB_FAIL integer
---@field MAIL_JOB_REQUEUE integer
---@field MAIL_JOB_TIME100 integer
---@field MAIL_JOB_TIME90 integer
---@field MAIL_JOB_TIME80 integer
---@field MAIL_JOB_TIME50 integer
---@field MAIL_JOB_STAGE_OUT integer
---@field MAIL_ARRAY_TASKS integer
---@field MAIL_INVALID_DEPEND integer
---@field ESLURM_ACCESS_DENIED integer
---@field ESLURM_ACCOUNTING_POLICY integer
---@field ESLURM_BAD_TASK_COUNT integer
---@field ESLURM_DEFAULT_PARTITION_NOT_SET integer
---@field ESLURM_DEPENDENCY integer
---@field ESLURM_DISABLED integer
---@field ESLURM_INVALID_ACCOUNT integer
---@field ESLURM_INVALID_ARRAY integer
---@field ESLURM_INVALID_CPU_COUNT integer
---@field ESLURM_INVALID_FEATURE integer
---@field ESLURM_INVALID_GRES integer
---@field ESLURM_INVALID_LICENSES integer
---@field ESLURM_INVALID_NODE_COUNT integer
---@field ESLURM_INVALID_NODE_NAME integer
---@field ESLURM_INVALID_PARTITION_NAME integer
---@field ESLURM_INVALID_QOS integer
---@field ESLURM_INVALID_TASK_MEMORY integer
---@field ESLURM_INVALID_TIME_LIMIT integer
---@field ESLURM_INVALID_TIME_MIN_LIMIT integer
---@field ESLURM_INVALID_TIME_VALUE integer
---@field ESLURM_INVALID_WCKEY integer
---@field ESLURM_JOB_MISSING_SIZE_SPECIFICATION integer
---@field ESLURM_JOB_SCRIPT_MISSING integer
---@field ESLURM_MISSING_TIME_LIMIT integer
---@field ESLURM_NODES_BUSY integer
---@field ESLURM_NOT_SUPPORTED integer
---@field ESLURM_PARTITION_DOWN integer
---@field ESLURM_PARTITION_NOT_AVAIL integer
---@field ESLURM_PATHNAME_TOO_LONG integer
---@field ESLURM_QOS_THRES integer
---@field ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE integer
---@field ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE integer
---@field ESLURM_RESERVATION_ACCESS integer
---@field ESLURM_RESERVATION_INVALID integer
---@field ESLURM_TOO_MANY_REQUESTED_CPUS integer
---@field ESLURM_USER_ID_MISSING integer
---@field log_error Logger
---@field log_info Logger
---@field log_verbose Logger
---@field log_debug Logger
---@field log_debug2 Logger
---@field log_debug3 Logger
---@field log_debug4 Logger
---@field log_user Logger Shown to the submitter.
---@field user_msg Logger Shown to the submitter.
slurm = {}

---@class Expectation
---@field verdict ("accept"|"refuse"|"error")?
---@field text string? A part of the refusal or the error.
---@field notice string? A part of what the submitter is told.
---@field profile string?
---@field edits table<string, any>? All of them; false unsets.
---@field tokens string[]?
---@field binds string[]?
---@field addresses string[]?
---@field waived string[]?

---@class Case
---@field hook ("pilot_classify"|"pilot_submit"|"pilot_modify"|"pilot_launch")?
---@field now integer?
---@field job table<string, any>?
---@field node string?
---@field findings (string|{reason: string, severity: string?, message: string?})[]?
---@field expect Expectation?

---In a file for `pilotguard policy test`: adds a case.
---@param name string
---@param case Case
function test(name, case) end
