"""Which records of an export are void, written from "Teams" in docs/ledger-format.md. It imports nothing of ours."""

import base64
import hashlib
import json
import unicodedata
import zipfile
from datetime import datetime, timedelta

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

GUARDED = {"person", "request", "approval", "registration", "reproduction", "adoption"}
GUARDED |= {"promotion", "rollback", "waiver", "review", "log"}
FILLED_IN = {"waiver": {"approver"}, "promotion": {"verdict", "earlier_failures"}}


class VoidError(Exception):
    pass


def require(condition):
    if not condition:
        raise VoidError


def folded(name):
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def credentials(person):
    sign_in = person.get("sign_in")
    return {("key", person.get("key")), ("sign-in", sign_in and sign_in.casefold())} - {
        ("key", None),
        ("sign-in", None),
    }


class Verifier:
    def __init__(self):
        self.is_team = False
        self.people, self.owners, self.requests, self.approvals, self.registered = {}, {}, {}, {}, {}
        self.were_live, self.logs, self.withdrawn, self.recovered = set(), set(), {}, {}

    def signer(self, record, entry):
        if "signed" not in record["body"]:
            return None
        signed, person = record["body"]["signed"], self.people[folded(record["actor"])]
        holder = person
        require(person["role"] != "console")
        if signed.get("console") is not None:
            holder = self.people[folded(signed["console"])]
            require(holder["role"] == "console" and person.get("sign_in"))
        for each in (person, holder):
            since = self.recovered.get(folded(each["name"]))
            require(since is None or datetime.fromisoformat(record["recorded_at"]) >= since + timedelta(7))
        text = signed["signature"].encode()
        require(holder.get("key") and entry.count(text) == 1)
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(holder["key"].split("+", 2)[2])[1:])
        key.verify(base64.b64decode(text), b"fairpolicy-person-1\n" + entry.replace(text, b""))
        return person

    def needs_approval(self, kind, model, content):
        if not self.is_team:
            return False
        if kind == "person":
            return content["change"] == "enrolled" and content["person"]["role"] in ("admin", "approver", "console")
        if kind == "review":
            return bool(content.get("clears")) or content.get("decision") != "upheld"
        if kind == "log":
            return model in self.logs or content.get("judge_from") is not None
        return kind in ("promotion", "waiver", "adoption")

    def add(self, record, entry):
        kind, body, version = record["kind"], record["body"], (record["model"], record["version"])
        if kind not in GUARDED and "signed" not in body:
            return
        content = {key: value for key, value in body.items() if key not in ("signed", "approval")}
        signer, request = self.signer(record, entry), None
        role = signer and signer["role"]
        if "approval" in body or self.needs_approval(kind, record["model"], content):
            request = self.approvals[body["approval"]]
            terms = {key: value for key, value in content.items() if key not in FILLED_IN.get(kind, ())}
            require((request["body"]["kind"], request["body"]["terms"]) == (kind, terms))
            require((request["model"], request["version"]) == version)
            require(kind == "promotion" or request["files"] == record["files"])
        if kind in ("request", "approval") or (kind in ("registration", "reproduction") and self.is_team):
            require(role not in (None, "reader"))

        if kind == "person":
            self.change_person(content, signer, body, approved=request is not None)
            name = folded(content["person"]["name"])
            if content["change"] == "recovered":
                self.recovered[name] = datetime.fromisoformat(record["recorded_at"])
            elif content["change"] == "removed":
                self.recovered.pop(name, None)
        elif kind == "request":
            require(self.needs_approval(content["kind"], record["model"], content["terms"]))
            terms = content["terms"]
            require(content["kind"] != "promotion" or terms["live"] == record["version"])
            require(content["kind"] != "waiver" or (terms["model"], terms["version"]) == version)
            if content["kind"] == "person":
                require(role == "admin" and folded(content["terms"]["person"]["name"]) not in self.people)
                self.check_fit(content["terms"]["person"])
            self.requests[record["index"]] = record | {"hash": hashlib.sha256(b"\0" + entry).hexdigest()}
        elif kind == "approval":
            self.decide(record, content, role)
        elif kind == "registration":
            require(not self.is_team or version not in self.registered)
            self.registered[version] = folded(record["actor"])
        elif kind in ("promotion", "rollback"):
            live = record["model"], content.get("live")
            require(kind == "promotion" or not self.is_team or live in self.were_live)
            if kind == "rollback":
                require(not self.is_team or live not in self.withdrawn.values())
                self.withdrawn[record["index"]] = version
            self.were_live.add(live)
        elif kind == "review":
            self.withdrawn = {index: it for index, it in self.withdrawn.items() if index not in content["clears"]}
        elif kind == "log":
            self.logs.add(record["model"])
        if request:
            del self.approvals[body["approval"]]

    def decide(self, record, content, role):
        request, name = self.requests[content["request"]], folded(record["actor"])
        require(request["hash"] == content["request_hash"])
        if content["decision"] == "withdrawn":
            require(name == folded(request["actor"]))
        else:
            require(content["decision"] in ("approved", "rejected"))
            require(name not in (folded(request["actor"]), self.registered.get((request["model"], request["version"]))))
            require(role == "approver" or (role, request["body"]["kind"]) == ("admin", "person"))
        del self.requests[content["request"]]
        if content["decision"] == "approved":
            self.approvals[record["index"]] = request

    def check_fit(self, person):
        name = folded(person["name"])
        require(not (person.get("service") and person["role"] in ("admin", "approver")))
        require(
            person.get("key") or (person.get("sign_in") and not person.get("service") and person["role"] != "console")
        )
        require(all(self.owners.get(each, name) == name for each in credentials(person)))

    def change_person(self, content, signer, body, approved):
        change, person = content["change"], content["person"]
        name = folded(person["name"])
        has_other_admin = any(each["role"] == "admin" for key, each in self.people.items() if key != name)
        if change in ("enrolled", "removed") and self.is_team and not approved:
            require(signer and signer["role"] == "admin")
        if change == "removed":
            require(name in self.people and (has_other_admin or not self.is_team))
            del self.people[name]
            return
        if change == "enrolled":
            require(name not in self.people)
        elif change == "rotated":
            require(signer and body["signed"].get("console") is None and signer | {"key": person["key"]} == person)
        else:
            require(change == "recovered" and self.is_team and (person["role"] == "admin" or has_other_admin))
        self.check_fit(person)
        self.people[name] = person
        self.owners |= dict.fromkeys(credentials(person), name)
        self.is_team |= {"admin", "approver"} <= {each["role"] for each in self.people.values()}


def void_records(export):
    verifier, void = Verifier(), []
    with zipfile.ZipFile(export) as archive:
        for entry in archive.read("records.jsonl").splitlines():
            record = json.loads(entry)
            try:
                verifier.add(record, entry)
            except (VoidError, InvalidSignature, KeyError, TypeError, ValueError):
                void.append(record["index"])
    return void
