# The shell that owns a line's terminal and runs its commands. Defined before this: mark, $define_mark, $folder.

# ssh had no terminal whose modes it could copy, and has cleared them all. This comes before `set -m`,
# after which bash could not hand the terminal to a program while its own stderr is redirected.
{
	stty sane cs8 intr '^C' quit '^\' erase '^?' kill '^U' eof '^D' werase '^W'
	stty 38400
	stty iutf8
} 2>/dev/null
modes=$(stty -g)

# Each command gets a process group of its own, in the foreground. This shell's reports about them go nowhere,
# but bash finds the terminal through stderr. It says just "Killed" or the like of a signal that it traps.
set -m
exec 7>&1
trap : INT
if [ -n "${BASH_VERSION-}" ]; then trap : QUIT ABRT KILL SEGV TERM; else exec 2>/dev/null; fi

# A bash that takes itself for the first shell of an ssh session reads ~/.bashrc, and prints its banner again.
export SHLVL=2

# launch CODE COMMAND: name the process group, then run CODE with COMMAND as $1.
launch() {
	exec sh -c "$define_mark; mark started \$\$ >&7; exec 7>&-; $1" sh "$2"
}

# report STATUS. A command that was suspended has not ended, and nobody else could wake it.
report() {
	status=$1
	while [ "$status" -ge 145 ] && [ "$status" -le 150 ] && kill -s 0 %% 2>/dev/null; do
		fg >/dev/null
		status=$?
	done
	mark exit "$status"
}

run_merged() {
	(exec 2>&1; launch "$@")
	report $?
}

run_apart() {
	{
		(exec >&5 2>&6 5>&- 6>&-; launch "$@")
		report $?
		mark end >&5
		mark end >&6
	} 5>"$folder/out" 6>"$folder/err"
	stty "$modes" 2>/dev/null
}

# What was typed for one command must not reach the next.
drop_input() {
	[ -t 0 ] && stty -icanon min 0 time 0 && cat >/dev/null
	stty "$modes"
}

mark ready "$$ $(tty)"
