# Detached jobs. Each has a folder with three files: pid (its supervisor, which leads its process group), out and code.

# is_alive FOLDER. A process number is given out again, so the process must also name the job.
is_alive() {
	read -r pid <"$1/pid" || return
	if arguments=$(tr '\0' ' ' <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid"); then
		case $arguments in *"${1##*/}"*) return 0 ;; esac
	else
		case $(LC_ALL=C; kill -s 0 "$pid" 2>&1) in *permitted*) return 0 ;; esac # root's, and hidden from us
	fi
	return 1
} 2>/dev/null

# prepare_job ID DAYS: remove the jobs that ended more than DAYS ago, then make this one's folder and print it.
prepare_job() {
	umask 077
	mkdir -p "${XDG_STATE_HOME:-$HOME/.local/state}/ttyl/detached" || return
	cd "${XDG_STATE_HOME:-$HOME/.local/state}/ttyl/detached" || return
	for old in r*; do
		[ -f "$old/pid" ] && ! is_alive "$old" && [ -z "$(find "$old" -type f -mtime "-$2")" ] && rm -rf "$old"
	done
	# The files are made here, so that they stay the user's when root writes them.
	mkdir "$1" && cd "$1" && touch pid out code && pwd
}

# start_job FOLDER CODE COMMAND: run CODE with COMMAND as $1, out of reach of the terminal's hang-up.
start_job() {
	supervisor='echo $$ >"$1/pid" || exit; echo started; exec >/dev/null 2>&1; trap : TERM
		(exec >>"$1/out" 2>&1; exec sh -c "$2" sh "$3"); echo $? >"$1/code"'
	if command -v setsid >/dev/null; then
		said=$(setsid sh -c "$supervisor" sh "$@" </dev/null &)
	else
		said=$(sh -mc 'trap "" HUP; sh -c "$@" </dev/null &' sh "$supervisor" sh "$@")
	fi
	[ "$said" = started ]
}

# job_state FOLDER: whether it lives, the size of its output, and its exit code if it has one.
job_state() {
	is_alive "$1" && echo alive || echo gone
	wc -c <"$1/out" || echo 0
	cat "$1/code"
}

# stop_job FOLDER. It needs processes.sh.
stop_job() {
	is_alive "$1" || return 0
	end_group "$pid" 2>/dev/null || return
	[ -s "$1/code" ] || echo 137 >"$1/code"
}
