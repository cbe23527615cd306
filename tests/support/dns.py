"""A stub for the DNS_LOOKUP setting, so that no test looks up a real name.

`www.127-0-0-5.test` is 127.0.0.5, and several such labels give several addresses. A label
`wait300` delays the answer by 300 ms, and `servfail2` makes the first two lookups fail as a
resolver in trouble does. Every other name is unknown.
"""

import os
import re
import socket
import threading
import time
from collections import Counter

# With this set, no lookup is answered until that many are under way together.
_gathering = threading.Barrier(int(os.environ.get("STUB_DNS_GATHER", "1")))
_lookups = Counter()


def lookup(host):
    if log := os.environ.get("STUB_DNS_LOG"):
        with open(log, "a") as file:  # noqa: PTH123
            print(host, file=file)
    _gathering.wait()
    if wait := re.search(r"\bwait(\d+)", host):
        time.sleep(int(wait[1]) / 1000)
    _lookups[host] += 1
    if (failures := re.search(r"\bservfail(\d+)", host)) and _lookups[host] <= int(failures[1]):
        raise socket.gaierror(socket.EAI_AGAIN, "try again")
    addresses = [each.replace("-", ".") for each in re.findall(r"\b127(?:-\d+){3}", host)]
    if "STUB_DNS_DOWN" in os.environ or not (addresses and host.endswith(".test")):
        raise socket.gaierror(socket.EAI_NONAME, "unknown name")
    return addresses
