pilotguard(1)

# NAME

pilotguard - guard the pilot jobs of a Slurm cluster

# SYNOPSIS

*pilotguard* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

*pilotguard* *--help* | *--version*

# DESCRIPTION

A pilot is a Slurm job that a dispatcher submits in order to run work that the
dispatcher keeps track of. Two plugins see to it that a pilot starts at most
once, and only if it can work. This command checks their configuration, says
what they did and would do, and finds and repairs the stuck nodes that block a
dispatcher. It also pauses and resumes sources of pilots: run *pause* and
*resume* on the controller, as root or SlurmUser.

# OPTIONS

Every command takes these, after its name.

*--config* FILE
	Read this pilotguard.conf, not the one beside slurm.conf.

*--json*
	Print one JSON object, with *ok* and *findings*.

*--help*
	Print the command's help.

# COMMANDS

@COMMANDS@

# EXIT STATUS

*0*
	Fine, though there may be warnings.

*1*
	Something was found.

*2*
	The command could not do its job, or a mount that it needs gave no answer.

# ENVIRONMENT

*SLURM_CONF*
	The path of slurm.conf, beside which pilotguard.conf is looked for.

*SLURM_CONF_SERVER*
	The controller to fetch slurm.conf from, on a host that has none. Without it, DNS is asked for
	the SRV record \_slurmctld.\_tcp.

*SUDO_USER*
	The name that *pause* records, in place of the account's.

*NO_COLOR*
	If set, no colour is used on a terminal.

# SEE ALSO

*pilotguard.conf*(5), *sbatch*(1), *slurm.conf*(5), *spank*(8)
