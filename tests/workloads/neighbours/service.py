"""Works three calls deep, in two threads, for as many milliseconds of CPU time as the argument says."""
import json
import re
import sys
import threading
import time


def inner() -> int:
    text = json.dumps([{"name": str(i), "count": i} for i in range(200)])
    return sum(row["count"] for row in json.loads(text)) + len(re.findall(r"\d+", text))


def middle() -> int:
    return inner() + 1


def outer() -> None:
    while time.process_time() < end:
        middle()


end = time.process_time() + int(sys.argv[1]) / 1000
worker = threading.Thread(target=outer)
worker.start()
outer()
worker.join()
