"""Holds requests and replies to an OpenAPI 3.1 description."""

import re

import yaml
from jsonschema import Draft202012Validator


class Description:
    def __init__(self, path):
        self._document = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)

    def find(self, method, path):
        """The path's template, and the values in its places. A literal path goes first."""
        for template in sorted(self._document["paths"], key=lambda name: name.count("{")):
            found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
            if found and method in self._document["paths"][template]:
                return template, found.groups()
        raise AssertionError(f"{method} {path} is not described")

    def check_request(self, method, template, query, body):
        """Stricter than the description: a key that it does not name is a fault too."""
        operation = self._document["paths"][template][method]
        self._check_query([p for p in operation["parameters"] if p["in"] == "query"], dict(query))
        if "requestBody" not in operation:
            assert body is None
            return
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        self._validate(body, schema | {"unevaluatedProperties": False})

    def check_reply(self, method, template, status, body):
        reply = self._document["paths"][template][method]["responses"][str(status)]
        self._validate(body, reply["content"]["application/json"]["schema"])

    def _check_query(self, parameters, query):
        for parameter in parameters:
            name, schema = parameter["name"], parameter["schema"]
            if name in query:
                value = query.pop(name)
                self._validate(int(value) if schema.get("type") == "integer" else value, schema)
            elif parameter.get("required"):  # An object's keys are spread over the query.
                self._validate(query, schema)
                query = {}
        assert not query, f"{list(query)} is not described"

    def _validate(self, value, schema):
        Draft202012Validator(schema | {"components": self._document["components"]}).validate(value)
