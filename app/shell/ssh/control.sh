# The shell that takes ttyl's orders on its stdin, and carries a command's two streams. Defined before this: mark,
# $name, processes.sh. A shell cannot part the streams of a terminal, so they come here through named pipes.

for base in "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME" ""; do
	[ -n "$base" ] || { echo "none of /tmp, /dev/shm and the home folder can hold a named pipe."; exit 1; }
	folder=$base/$name
	mkdir -m 700 "$folder" 2>/dev/null || continue
	mkfifo "$folder/orders" "$folder/out" "$folder/err" 2>/dev/null && break
	rm -rf "$folder"
done

# Opening the pipes frees whoever still waits for their other end.
trap 'true 5<>"$folder/orders" 6<>"$folder/out" 7<>"$folder/err"; rm -rf "$folder"' EXIT
trap exit HUP TERM PIPE

# What a command leaves running may write on after the session has gone, and should not die of that.
relay() {
	{ cat 2>/dev/null || exec cat >/dev/null; } <"$folder/$1"
	mark closed
}

start_relays() {
	wait
	relay out 4>&- 2>/dev/null &
	relay err 4>&- >&2 2>/dev/null &
}

order() {
	printf '%s\n' "$1" >&4
}

# The line is as good as a new one: nobody has removed its pipes, or changed what a login would set up.
is_fresh() {
	[ -p "$folder/out" ] && [ -p "$folder/err" ] || return
	for file in .bashrc .zshenv .cshrc .tcshrc .config/fish/config.fish .ssh/environment /etc/environment; do
		[ "$file" -nt "$folder" ] && return 1
	done 2>/dev/null
	return 0
}

# look TERMINAL [GROUP]: its modes, whether it has unread input or somebody sleeps in a read of it, and the group's
# processes, each with the place in the kernel where it sleeps.
look() {
	stty -a <"$1" | tr '\n' ' '
	echo
	# On Linux such a sleeper holds the read lock, so that even an empty read fails. 04400 is O_NONBLOCK|O_NOCTTY.
	perl -e '$^O eq "linux" and sysopen T, shift, 04400 or exit; vec($set, fileno T, 1) = 1;
		print select($set, undef, undef, 0) > 0 ? "unread" : !defined sysread(T, $_, 0) && $! == 11 ? "blocked" : ""' "$1"
	echo
	[ -z "${2-}" ] || family "$2" | awk 'NR <= 40 { place = "-"; getline place <("/proc/" $1 "/wchan"); print place, $0 }'
}
