# Finding and ending a command's processes.

# family GROUP [PID...]: the living processes that are in the group, named, or descended from such, a line each.
family() {
	ps -A -o pid= -o ppid= -o pgid= -o stat= -o user= -o comm= 2>/dev/null | awk -v group="$1" -v known="$*" '
		BEGIN { split(known, pids); for (i in pids) ours[pids[i]] = 1 }
		$4 !~ /^Z/ { row[$1] = $0; parent[$1] = $2; if ($3 == group) ours[$1] = 1 }
		END {
			for (pid in row) {
				for (up = pid; !(up in ours) && up in parent && up + 0 > 1; ) up = parent[up]
				if (up in ours) print row[pid]
			}
		}'
}

# signal_all SIGNAL: send it to $group and its family, and succeed as soon as all of them are gone.
signal_all() {
	for attempt in 0 1 2 3 4 5 6 7 8 9 10; do
		members=$(family "$group" $members | awk '{ print $1 }')
		# On a host that grants no terminal there may be no such group, only the process of that number.
		case $(LC_ALL=C; { kill -s 0 -- "-$group" || kill -s 0 "$group"; } 2>&1 && echo present) in
		*permitted*) ;; # root's, which ps may hide
		*present) [ -z "$members" ] && [ -n "$(family $$)" ] && return ;; # only zombies, provided that ps works
		*) [ -z "$members" ] && return ;;
		esac
		case $attempt in
		0) for signal in "$1" CONT; do kill -s "$signal" -- "-$group" ${members:-$group}; done ;;
		*) sleep 0.08 || { sleep 1; [ "$attempt" = 1 ]; } || break ;;
		esac
	done
	return 1
}

# end_group GROUP [LEADER]: TERM, then KILL. Killing the terminal's leader hangs it up, which reaches root's processes.
end_group() {
	group=$1 members=
	signal_all TERM && return
	[ -z "${2-}" ] || kill -s KILL "$2"
	signal_all KILL
}
