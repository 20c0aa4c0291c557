"""Two replicas, their Redis, and nginx in front of them."""

import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.loopback import free_port, listening, program
from tests.shims.production.running import Front, Ledger, Shim, shim

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream shims { %s }
    server {
        listen 127.0.0.1:%d;
        location / {
            proxy_pass http://shims;
            proxy_http_version 1.1;
            proxy_set_header Host $host;
            proxy_set_header Connection "";
            add_header X-Served-By $upstream_addr always;
        }
    }
}
"""


def redis(folder, port, *flags):
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    return listening([*command, *flags], port, stdout=subprocess.DEVNULL)


@contextmanager
def nginx(folder, replicas):
    port = free_port()
    servers = " ".join(f"server {replica.origin.removeprefix('http://')};" for replica in replicas)
    (folder / "nginx.conf").write_text(NGINX % (servers, port))
    with listening([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"], port):
        yield Front(f"http://127.0.0.1:{port}")


@dataclass
class Group:
    ledger: Ledger
    redis: subprocess.Popen
    redis_port: int
    first: Shim
    second: Shim
    balancer: Front


def replica(ledger, redis_port, *flags, **options):
    return shim(ledger, "--redis", f"redis://127.0.0.1:{redis_port}", "--no-spare", *flags, **options)


@contextmanager
def group(ledger, *flags):
    with ExitStack() as stack:
        port = free_port()
        store = stack.enter_context(redis(ledger.folder, port))
        replicas = [stack.enter_context(replica(ledger, port, *flags)) for _ in range(2)]
        yield Group(ledger, store, port, *replicas, stack.enter_context(nginx(ledger.folder, replicas)))
