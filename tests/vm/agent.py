"""Runs inside a guest, in place of Azure's VM agent. It takes orders as the real tier's agent does."""

import json
import os
import ssl
import subprocess
import tempfile
import threading
import time
from urllib.request import urlopen

PORT = os.open("/dev/virtio-ports/agent", os.O_RDWR)
TELLING = threading.Lock()


def tell(**message):
    with TELLING, open(PORT, "w", closefd=False) as port:
        print(json.dumps(message), file=port)


def run(number, script):
    with tempfile.NamedTemporaryFile("w", dir="/run") as file, tempfile.TemporaryFile() as output:
        print(script, file=file, flush=True)
        status = subprocess.call(["bash", file.name], stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        tell(number=number, status=status, output=output.read().decode(errors="replace")[-8192:])


def probe():
    """As the load balancer would, which trusts any certificate."""
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    while True:
        try:
            urlopen("https://127.0.0.1:6443/readyz", context=trusting, timeout=30).close()
            tell(serving=6443)
        except OSError:
            tell(serving=None)
        time.sleep(3)


subprocess.Popen(["sh", "-c", "exec tail -F /var/log/azurecluster.log >/dev/ttyS0 2>/dev/null"])
tell(booted=True)
threading.Thread(target=probe, daemon=True).start()
with open(PORT, closefd=False) as orders:
    for order in map(json.loads, orders):
        threading.Thread(target=run, args=[order["number"], order["script"]], daemon=True).start()
