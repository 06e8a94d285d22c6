"""Running commands: spawn, wait detection, capture, safety, ssh, jobs and the summary."""
