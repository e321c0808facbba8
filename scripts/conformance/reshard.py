"""Times `apply-plan.sh` against `redis-cli --cluster reshard`, on the same slots with the same keys."""

import statistics
import subprocess
import time

from .diagnosis import APPLY, send
from .lab import Lab, name_of
from .redis import ask, cli, start, wait_for_agreement

SLOTS_MOVED = 300
ROUNDS = 5
MOST_RATIO = 3


def check(lab: Lab) -> None:
    masters = [start(lab, lab.servers) for _ in range(6)]
    cli("--cluster", "create", *map(name_of, masters), "--cluster-yes")
    wait_for_agreement(masters)
    home = next(master for master in masters if not ask(master, "exists", "{06S}").startswith("MOVED"))
    away = next(master for master in masters if master != home)
    send(home, [[b"SET", f"user:{number}".encode(), b"x" * 100] for number in range(160_000)])

    # redis-cli takes the source's lowest slots, and the script brings just those back.
    rows = "".join(f"{slot},{name_of(away)},{name_of(home)}\n" for slot in range(SLOTS_MOVED))
    plan = lab.write("plan.csv", f"slot,from,to\n{rows}")
    source, target = (ask(master, "cluster", "myid").strip() for master in (home, away))
    flags = ["--cluster-from", source, "--cluster-to", target, "--cluster-slots", str(SLOTS_MOVED), "--cluster-yes"]
    theirs, ours = [], []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        cli("--cluster", "reshard", name_of(home), *flags)
        theirs.append(time.perf_counter() - started)
        wait_for_agreement(masters)
        started = time.perf_counter()
        subprocess.run([APPLY, plan], stdout=subprocess.DEVNULL, check=True)
        ours.append(time.perf_counter() - started)
        wait_for_agreement(masters)
    script, tool = (1000 * statistics.median(seconds) / SLOTS_MOVED for seconds in (ours, theirs))
    title = f"a slot takes {script:.2f} ms by the script and {tool:.2f} ms by redis-cli: {script / tool:.2f} times"
    lab.record(title, script <= MOST_RATIO * tool and ask(away, "dbsize").strip() == "0")
