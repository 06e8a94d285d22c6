"""Commands on other hosts, through the system's OpenSSH and the host's POSIX `sh`."""
