"""An authorization server's signing side."""

import json
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

ISSUER = "https://issuer.example"
RESOURCE = "https://mcp.example/mcp"


class SigningKey:
    def __init__(self, kid="one", algorithm="ES256"):
        self.kid, self.algorithm = kid, algorithm
        if algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
        elif algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        else:
            self.private = rsa.generate_private_key(65537, 2048)

    def jwk(self):
        public = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.private.public_key(), as_dict=True)
        return {**public, "kid": self.kid}

    def token(self, **overrides):
        claims = {"iss": ISSUER, "aud": RESOURCE, "sub": "ada", "exp": time.time() + 600, **overrides}
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.private, self.algorithm, {"kid": self.kid} if self.kid else None)


def key_set(*keys):
    return json.dumps({"keys": [key.jwk() for key in keys]}).encode()
