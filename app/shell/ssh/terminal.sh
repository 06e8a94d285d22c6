# The shell that owns a line's terminal and runs its commands. Defined before this: mark, $define_mark, $folder.

# Each command gets a process group of its own, in the foreground. This shell's reports about them go nowhere.
set -m
exec 2>/dev/null 7>&1
trap : INT
modes=$(stty -g)
# A bash that takes itself for the first shell of an ssh session reads ~/.bashrc, and prints its banner again.
export SHLVL=2

# launch CODE COMMAND: name the process group, then run CODE with COMMAND as $1.
launch() {
	exec sh -c "$define_mark; mark started \$\$ >&7; exec 7>&-; $1" sh "$2"
}

run_merged() {
	(exec 2>&1; launch "$@")
	mark exit $?
}

run_apart() {
	{
		(exec >&5 2>&6 5>&- 6>&-; launch "$@")
		mark exit $?
		mark end >&5
		mark end >&6
	} 5>"$folder/out" 6>"$folder/err"
	stty "$modes"
}

# What was typed for one command must not reach the next.
drop_input() {
	[ -t 0 ] && stty -icanon min 0 time 0 && cat >/dev/null
	stty "$modes"
}

mark ready "$$ $(tty)"
