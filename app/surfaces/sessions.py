"""`ttyl sessions`: list the stored conversations, or export one."""

import io
import json
import sys
from datetime import datetime

from ttyl import paths, records
from ttyl.conversation import Conversation, stored_conversations
from ttyl.export import as_markdown
from ttyl.surfaces.launch import Launch
from ttyl.text import one_line


def run(launch: Launch) -> int:
    options = launch.options
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # an export is UTF-8, whatever the locale
    if options.export is not None:
        conversation = Conversation.open(options.export, read_only=True)
        if options.json:
            print(json.dumps(records.dump(list(conversation.events()))))
        else:
            print(as_markdown(conversation), end="")
        return 0
    listings = stored_conversations(None if options.all else launch.workspace)
    if options.json:
        print(json.dumps(records.dump(listings)))
        return 0
    for listing in listings:
        folder = f"{one_line(paths.shortened(listing.workspace))}  " if options.all else ""
        print(f"{listing.id[:8]}  {datetime.fromtimestamp(listing.updated):%Y-%m-%d %H:%M}  {folder}{listing.title}")
    if not listings:
        hint = "" if options.all else " in this folder. --all lists those of every folder"
        print(f"There are no conversations{hint}.", file=sys.stderr)
    return 0
