import subprocess

import pytest

from facegallery.core.errors import TransientError
from facegallery.tasks.broker import Broker
from tests import servers


class SecureRedis(servers.Redis):
    """It also speaks TLS on another port, under a certificate that nobody has signed."""

    def command(self):
        self.secure_port = servers.free_port()
        files = ["-keyout", "key.pem", "-out", "own.pem"]
        names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names]
        subprocess.run(make, cwd=self.folder, check=True, capture_output=True)
        keys = ["--tls-cert-file", "own.pem", "--tls-key-file", "key.pem"]
        port = ["--tls-port", str(self.secure_port), "--tls-auth-clients", "no"]
        return [*super().command(), *keys, *port]


def test_a_secure_broker_is_used_only_if_its_certificate_is_trusted(redis):
    with SecureRedis() as server:
        url = f"rediss://:{server.password}@127.0.0.1:{server.secure_port}"
        with pytest.raises(TransientError):
            Broker(f"{url}/0").length("bulk")
        trusting = Broker(f"{url}/1?ssl_ca_certs={server.folder / 'own.pem'}")
        trusting.send("job", "bulk")
        assert trusting.length("bulk") == 1
