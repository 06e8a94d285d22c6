"""The least that a client can do: send a request, and print the deltas of the reply."""

import json
import os
import urllib.request

if __name__ == "__main__":
    for line in urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b"{}"):
        if line.startswith(b"data: {"):
            print(json.loads(line[6:])["choices"][0]["delta"].get("content", ""), end="")
